//! Archives in GNU's `ar` format, with no dates or owners, so that the same members give the same bytes.

use ::object::read::archive::ArchiveFile;
use zsim_diag::Report;

use crate::Object;
use crate::elf::read::damaged;

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// An archive's members in order, each with its name.
pub fn read_archive(bytes: &[u8]) -> Result<Vec<(String, &[u8])>, Report> {
    if !is_archive(bytes) {
        return Err(Report::error("it is not an archive"));
    }
    let members = ArchiveFile::parse(bytes).map_err(damaged)?.members().map(|member| {
        let member = member?;
        Ok((String::from_utf8_lossy(member.name()).into_owned(), member.data(bytes)?))
    });
    members.collect::<::object::Result<_>>().map_err(damaged)
}

/// A symbol that an archive offers, with the name and bytes of its member.
pub(crate) struct Offer<'a> {
    pub symbol: String,
    pub member: &'a [u8],
    pub bytes: &'a [u8],
}

/// What the archive's index lists or, if it has none, what its members define.
pub(crate) fn offers(bytes: &[u8]) -> Result<Vec<Offer<'_>>, Report> {
    let read = || -> ::object::Result<_> {
        let (archive, mut offers) = (ArchiveFile::parse(bytes)?, Vec::new());
        if let Some(symbols) = archive.symbols()? {
            for symbol in symbols {
                let (member, symbol) = (archive.member(symbol?.offset())?, String::from_utf8_lossy(symbol?.name()));
                offers.push(Offer { symbol: symbol.into_owned(), member: member.name(), bytes: member.data(bytes)? });
            }
            return Ok(offers);
        }
        for member in archive.members() {
            let (member, bytes) = member.and_then(|member| Ok((member.name(), member.data(bytes)?)))?;
            offers.extend(defined_by(bytes).into_iter().map(|symbol| Offer { symbol, member, bytes }));
        }
        Ok(offers)
    };
    read().map_err(damaged)
}

/// A member that is not one of our objects defines nothing.
fn defined_by(member: &[u8]) -> Vec<String> {
    Object::from_elf(member).map_or(Vec::new(), |object| object.defined().map(str::to_owned).collect())
}

fn push_member(archive: &mut Vec<u8>, name: &str, bytes: &[u8]) {
    archive.extend(format!("{name:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, bytes.len()).bytes());
    archive.extend_from_slice(bytes);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}

/// Builds an archive, with its index, from members' names and bytes.
pub fn write_archive(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let (mut long_names, mut headings, mut symbols, mut body_bytes) = (String::new(), Vec::new(), Vec::new(), 0);
    for (name, bytes) in members {
        symbols.extend(defined_by(bytes).into_iter().map(|symbol| (symbol, body_bytes)));
        body_bytes += HEADER_BYTES + bytes.len().next_multiple_of(2);
        if name.len() < 16 && name.is_ascii() && !name.contains('/') {
            headings.push(format!("{name}/"));
        } else {
            headings.push(format!("/{}", long_names.len()));
            long_names += &format!("{name}/\n");
        }
    }
    let mut names_member = Vec::new();
    if !long_names.is_empty() {
        push_member(&mut names_member, "//", long_names.as_bytes());
    }
    let index_bytes = (4 + symbols.iter().map(|(symbol, _)| 4 + symbol.len() + 1).sum::<usize>()).next_multiple_of(2);
    let body_start = MAGIC.len() + HEADER_BYTES + index_bytes + names_member.len();
    let mut index = (symbols.len() as u32).to_be_bytes().to_vec();
    index.extend(symbols.iter().flat_map(|(_, offset)| ((body_start + offset) as u32).to_be_bytes()));
    index.extend(symbols.iter().flat_map(|(symbol, _)| symbol.bytes().chain([0])));
    index.resize(index_bytes, 0);
    let mut archive = Vec::with_capacity(body_start + body_bytes);
    archive.extend(MAGIC);
    push_member(&mut archive, "/", &index);
    archive.extend(names_member);
    headings.iter().zip(members).for_each(|(heading, (_, bytes))| push_member(&mut archive, heading, bytes));
    archive
}
