//! Cache misses, which follow from the stalls: each one costs the same.

use zsim_asm::Executable;
use zsim_isa::{Cache, Machine, MemoryAccess};
use zsim_sim::{Stall, Stats};

use crate::{Instruction, Misses};

/// The misses of the instruction at a parcel, given its share of the run. `None` on a machine without caches.
pub(crate) fn of(executable: &Executable, parcel: u32, share: Stats) -> Option<Misses> {
    let machine = &executable.machine;
    machine.caches.named().next()?;
    let count = |cache: Option<Cache>, stall: Stall| share[stall].checked_div(cache?.miss.into());
    let parts = machine.decode_bundle(&executable.code, parcel).into_iter().flat_map(|(bundle, _)| bundle.parts);
    let accesses: Vec<MemoryAccess> = parts.filter_map(|part| machine.form(part.form).effects.access).collect();
    let data = match count(machine.caches.data, Stall::Memory) {
        Some(_) if accesses.iter().all(|access| access.is_store) => Some(0),
        Some(_) if share[Stall::Memory] > 0 && accesses.iter().any(|access| may_wait(machine, access)) => None,
        data => data,
    };
    Some(Misses { code: count(machine.caches.code, Stall::Fetch), data })
}

pub(crate) fn total(code: &[Instruction]) -> Option<Misses> {
    let sum = |first: Option<u64>, second: Option<u64>| Some(first? + second?);
    let all = code.iter().filter_map(|instruction| instruction.misses);
    all.reduce(|first, second| Misses { code: sum(first.code, second.code), data: sum(first.data, second.data) })
}

/// Whether an access can pay wait states, which count under the same stall as misses.
fn may_wait(machine: &Machine, access: &MemoryAccess) -> bool {
    let space = access.access.space;
    let mut regions = machine.regions.iter().filter(|region| region.space == space && region.wait_states > 0);
    regions.any(|region| if access.is_store { !region.read_only } else { !region.cached })
        || (space == 0 && machine.devices.iter().any(|device| device.wait_states > 0))
}
