//! The path from source files to an executable, and the library cache.

#![forbid(unsafe_code)]
