//! SSA form: its data, lifting from bytecode, a verifier, and a text form that prints and parses.
//!
//! A [tidy](Body::tidy) body keeps these invariants, which [`verify`] checks:
//!
//! - Block 0 is the entry and has no predecessors. Blocks are numbered so that only loops lead backwards,
//!   and so every block comes after its dominators.
//! - A block holds phis, then other instructions, then one terminator. Phi arguments follow `preds`, which
//!   lists each predecessor once.
//! - Constants stand in no block and can be used anywhere. Lowering places them.
//! - An instruction that has handlers is its block's [`Guard`]. Only a `goto` follows it, and its result
//!   exists only on that edge. A handler block is reached by such edges alone.
//! - Null checks and class initialisation are part of the instruction that implies them. A pass that removes
//!   one must leave behind what it still owes.

mod bodies;
mod body;
mod dominators;
mod inst;
mod lift;
pub mod text;
mod tidy;
mod trace;
pub mod types;
mod users;
mod verify;

pub use bodies::{Bodies, Slot};
pub use body::{Block, BlockId, Body, Catch, Data, DataId, Guard, PosId, Position, Sunk, Value};
pub use dominators::Dominators;
pub use inst::{Args, BinaryOp, Call, Compare, Cond, Element, Inst, Kind, Num, Op, UnaryOp};
pub use lift::lift;
pub use trace::{Step, Trace};
pub use users::Users;
pub use verify::verify;
