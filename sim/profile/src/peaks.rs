//! The most stack and heap that a run has used.

use zsim_sim::Simulator;

pub(crate) fn stack(simulator: &Simulator) -> Option<u32> {
    let top = simulator.executable().symbol("__stack_top")?.address;
    Some(top.saturating_sub(simulator.lowest_stack_pointer().unwrap_or(top)))
}

/// How far the heap has reached. The library's allocator starts its state with two pointers: the end of the part in
/// use, and the highest end that it has drawn back from.
pub(crate) fn heap(simulator: &Simulator) -> Option<u32> {
    let executable = simulator.executable();
    let Some(state) = executable.symbol("__z_heap") else {
        return executable.symbol("malloc").is_none().then_some(0);
    };
    let bytes = executable.machine.model.pointer_bits.next_power_of_two() / 8;
    let pointers = simulator.memory(state.space, state.address, 2 * bytes).ok()?.chunks(bytes as usize);
    let highest = pointers.map(|pointer| pointer.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte))).max()?;
    Some(highest.saturating_sub(executable.symbol("__heap_start")?.address))
}
