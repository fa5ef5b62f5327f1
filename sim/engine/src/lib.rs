//! The pipeline and fast simulation engines.
