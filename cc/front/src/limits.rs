//! The limits past which a program is refused. They bound every recursion in this crate.

/// Parentheses, blocks, declarators, initialisers and the like, one inside another.
pub const NESTING: u32 = 1024;
/// The height of an expression's tree. A chain of left-associative operators counts as one level.
pub const EXPRESSION_DEPTH: u16 = 10_000;
/// Pointers, arrays, functions and members, one inside another, however many declarations they take.
pub const TYPE_DEPTH: u16 = 1024;
/// The parameters that a function type has, with those of the function types inside it.
pub const TYPE_PARTS: u32 = 100_000;
/// The bytes of one object up to its last initialised one.
pub const INITIALIZED_BYTES: u64 = 256 << 20;
/// The elements that range designators may set in an automatic object, or under another range.
pub const RANGE_ELEMENTS: u64 = 1 << 20;
pub const ALIGNMENT: u32 = 1 << 28;
pub const VECTOR_BYTES: u32 = 1024;
pub const ASM_OPERANDS: usize = 30;
/// The tokens that `#pragma GCC unroll` may make of one loop.
pub const UNROLLED_TOKENS: usize = 1 << 18;
