//! What each register and spill slot is known to hold.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use zsim_isa::Register;
use zsim_mir::{Block, Phi};

use super::names::{Name, Names, Root};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Register(Register),
    /// At this distance from the entry's `sp`.
    Stack(i32),
}

/// The widest spill, in bytes.
const WIDEST: i32 = 16;

#[derive(Clone, Default)]
pub struct State {
    /// With the bytes that each place takes. A place that holds nothing known is absent.
    /// Most places hold the same in one block as in the next, so states share the lists.
    places: FxHashMap<Place, (u32, Rc<[Name]>)>,
}

impl State {
    pub fn contents(&self) -> impl Iterator<Item = (Place, Name)> {
        self.places.iter().flat_map(|(&place, (_, names))| names.iter().map(move |&name| (place, name)))
    }

    pub fn get(&self, register: Register) -> &[Name] {
        self.places.get(&Place::Register(register)).map_or(&[], |(_, names)| names)
    }

    pub fn set(&mut self, register: Register, names: impl IntoIterator<Item = Name>) {
        let names: Rc<[Name]> = names.into_iter().collect();
        match names.is_empty() {
            true => self.places.remove(&Place::Register(register)),
            false => self.places.insert(Place::Register(register), (0, names)),
        };
    }

    pub fn shift(&mut self, names: &Names, register: Register, offset: i32) {
        let shifted: Vec<_> = self.get(register).iter().map(|&name| names.plus(name, offset)).collect();
        self.set(register, shifted);
    }

    pub fn expect(&self, register: Register, name: Name) -> Result<(), String> {
        if self.get(register).contains(&name) { Ok(()) } else { Err(self.complaint(register, name)) }
    }

    pub fn offset_from(&self, register: Register, root: Root) -> Result<i32, String> {
        let name = self.get(register).iter().find(|name| name.root == root);
        name.map(|name| name.offset).ok_or_else(|| self.complaint(register, Name::of(root)))
    }

    fn complaint(&self, register: Register, needed: Name) -> String {
        let held = self.get(register);
        match held.iter().find(|name| name.root == needed.root).or(held.first()) {
            Some(held) => format!("{register} should hold {needed}, but holds {held}"),
            None => format!("{register} should hold {needed}, but holds nothing known"),
        }
    }

    pub fn spill(&mut self, address: i32, bytes: u32, names: Vec<Name>) {
        for start in address.saturating_sub(WIDEST)..address + bytes as i32 {
            if self.places.get(&Place::Stack(start)).is_some_and(|&(size, _)| start + size as i32 > address) {
                self.places.remove(&Place::Stack(start));
            }
        }
        self.places.insert(Place::Stack(address), (bytes, names.into()));
    }

    pub fn reload(&mut self, register: Register, address: i32) {
        let names = self.places.get(&Place::Stack(address)).map(|(_, names)| names.to_vec());
        self.set(register, names.unwrap_or_default());
    }

    /// Whatever holds a phi's argument now holds the phi, and nothing else does. If `followers` is given, only
    /// those places can hold a phi.
    pub fn across_edge(&self, names: &Names, phis: &[Phi], from: Block, followers: Option<&FxHashSet<Place>>) -> State {
        let mut state = self.clone();
        let renamings: Vec<_> = phis.iter().map(|phi| (names.value(phi.arg(from)), names.value(phi.result))).collect();
        let is_phi = |name: &Name| renamings.iter().any(|(_, result)| result.root == name.root);
        for (place, (_, held)) in state.places.iter_mut().filter(|_| !phis.is_empty()) {
            let renamed = |&(arg, result): &(Name, Name)| {
                let name = held.iter().find(|name| name.root == arg.root)?;
                Some(names.plus(result, name.offset.wrapping_sub(arg.offset)))
            };
            let mut gained: Vec<Name> = renamings.iter().filter_map(renamed).collect();
            if !gained.is_empty() && followers.is_some_and(|followers| !followers.contains(place)) {
                gained.clear();
            }
            if !gained.is_empty() || held.iter().any(is_phi) {
                *held = held.iter().copied().filter(|name| !is_phi(name)).chain(gained).collect();
            }
        }
        state
    }

    /// Forgets what another path does not know. Returns whether that was anything.
    pub fn keep_common(&mut self, other: &State) -> bool {
        let mut shrank = false;
        self.places.retain(|place, (_, names)| {
            let theirs = other.places.get(place).map_or(&[][..], |(_, theirs)| theirs);
            if !names.iter().all(|name| theirs.contains(name)) {
                *names = names.iter().copied().filter(|name| theirs.contains(name)).collect();
                shrank = true;
            }
            !names.is_empty()
        });
        shrank
    }
}
