//! Alias analysis, and the passes that remove loads and stores.

pub mod constants;
pub mod delayed;
pub mod events;
pub mod loads;
pub mod location;
pub mod origins;
pub mod parts;
pub mod share_slots;
pub mod slots;
pub mod stores;
