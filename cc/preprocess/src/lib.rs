//! The C lexer and preprocessor.

#![forbid(unsafe_code)]
