//! The one list of the flags, attributes and pragmas that are accepted and do nothing.
//!
//! An entry belongs here only if, on a Z machine, it cannot change what a program does, what it costs, or what the
//! compiler reports of it. Whatever is neither here nor carried out is an error. `docs/flags.md` has the same list,
//! and a test keeps the two alike.

/// Why some spellings have no effect, and those spellings, with white space between them.
pub struct Group {
    pub reason: &'static str,
    /// `[no-]` is optional, and a last `*` stands for any text. An attribute is in `[[ ]]`. A pragma starts with `#`,
    /// and has `.` between its words.
    pub spellings: &'static str,
}

pub const NO_EFFECT: &[Group] = &[
    Group {
        reason: "There are no shared libraries, and no loader moves a program",
        spellings: "-static -static-libgcc -pie -no-pie -rdynamic -f[no-]pic -f[no-]PIC -f[no-]pie -f[no-]PIE -f[no-]plt
            -f[no-]semantic-interposition -fvisibility=* [[visibility]] [[noplt]] #GCC.visibility",
    },
    Group {
        reason: "There is one thread, one C library, and nothing that throws",
        spellings: "-pthread -ftls-model=* [[tls_model]] -specs=nano.specs -specs=nosys.specs -f[no-]exceptions
            -f[no-]non-call-exceptions -f[no-]unwind-tables -f[no-]asynchronous-unwind-tables [[nothrow]]",
    },
    Group {
        reason: "They are about gcc's own processes and files, the layout of messages, or text beside the code",
        spellings: "-pipe -no-canonical-prefixes -Qunused-arguments -f[no-]fat-lto-objects -f[no-]use-linker-plugin
            -flto-partition=* -frandom-seed=* -f[no-]ident -f[no-]verbose-asm -fmessage-length=*
            -fdiagnostics-show-option -f[no-]diagnostics-show-caret -ftrack-macro-expansion=*",
    },
    Group {
        reason: "`-g` writes one kind of debug information, which never changes the code",
        spellings: "-f[no-]var-tracking -f[no-]var-tracking-assignments -f[no-]dwarf2-cfi-asm -f[no-]debug-types-section
            -f[no-]eliminate-unused-debug-types -f[no-]eliminate-unused-debug-symbols -g[no-]strict-dwarf
            -g[no-]column-info -g[no-]record-gcc-switches -gno-split-dwarf",
    },
    Group {
        reason: "Floating point has one rounding mode, no exception flags, and no excess precision",
        spellings: "-f[no-]rounding-math -f[no-]trapping-math -fno-signaling-nans -f[no-]float-store -fexcess-precision=*
            #STDC.FENV_ACCESS",
    },
    Group {
        reason: "They give or withhold a liberty that zsim never takes",
        spellings: "-f[no-]unsafe-math-optimizations -f[no-]associative-math -f[no-]reciprocal-math -f[no-]signed-zeros
            -f[no-]cx-limited-range -ffp-contract=* #STDC.FP_CONTRACT #STDC.CX_LIMITED_RANGE -f[no-]merge-all-constants
            -f[no-]strict-enums",
    },
    Group {
        reason: "They make a promise about the program that zsim does not rely on",
        spellings: "[[access]] [[alloc_align]] [[alloc_size]] [[artificial]] [[assume]] [[assume_aligned]] [[counted_by]]
            [[hot]] [[leaf]] [[malloc]] [[nonstring]] [[reproducible]] [[returns_nonnull]] [[unsequenced]] #GCC.ivdep",
    },
    Group {
        reason: "They ask for what is always so",
        spellings: "-ffunction-sections -fdata-sections -fdollars-in-identifiers -fzero-initialized-in-bss
            -fmerge-constants -ftoplevel-reorder -fno-trapv -fno-short-wchar -fno-leading-underscore
            -fno-ms-extensions -fno-plan9-extensions -fno-openmp -fno-openacc [[gcc_struct]]",
    },
    Group {
        reason: "They turn off instrumentation that zsim never adds",
        spellings: "-fno-stack-protector --param=ssp-buffer-size=* -fno-stack-check -fno-stack-clash-protection
            -fno-split-stack -fcf-protection=none -fno-sanitize=* -fno-sanitize-recover* -fno-instrument-functions
            -fno-profile-arcs -fno-profile-generate -fno-test-coverage -fno-analyzer -fno-record-gcc-switches
            -ftrivial-auto-var-init=uninitialized -fzero-call-used-regs=skip [[no_address_safety_analysis]]
            [[no_instrument_function]] [[no_profile_instrument_function]] [[no_sanitize]] [[no_sanitize_address]]
            [[no_sanitize_coverage]] [[no_sanitize_thread]] [[no_sanitize_undefined]] [[no_split_stack]]
            [[no_stack_limit]] [[no_stack_protector]] [[uninitialized]]",
    },
    Group {
        reason: "They turn off an optimisation that zsim does not have",
        spellings: "-fno-align-functions -fno-align-jumps -fno-align-labels -fno-align-loops -falign-functions=1
            -falign-jumps=1 -falign-labels=1 -falign-loops=1 -fno-tree-vectorize -fno-tree-loop-vectorize
            -fno-tree-slp-vectorize -fno-prefetch-loop-arrays -fno-predictive-commoning
            -fno-loop-interchange -fno-loop-unroll-and-jam -fno-tree-loop-distribution -fno-split-loops -fno-tree-pre
            -fno-partial-inlining -fno-ipa-cp-clone -fno-ipa-icf -fno-ipa-pta -fno-reorder-functions
            -fno-reorder-blocks-and-partition -fno-section-anchors -fno-defer-pop -fno-delayed-branch -fno-conserve-stack
            -fno-rename-registers -fno-web -fno-printf-return-value -fno-isolate-erroneous-paths-dereference
            [[no_icf]] [[noclone]]",
    },
    Group {
        reason: "gcc 12 ignores them too, in C",
        spellings: "-f[no-]strength-reduce -f[no-]force-addr -f[no-]unit-at-a-time -f[no-]permissive -f[no-]rtti
            -fno-threadsafe-statics -fno-use-cxa-atexit -fvisibility-inlines-hidden -Weffc++ -Wnon-virtual-dtor
            -Wold-style-cast -Woverloaded-virtual -Wreorder -Wunreachable-code -Wunsafe-loop-optimizations",
    },
    Group {
        reason: "They warn of what cannot happen here, or of what is an error",
        spellings: "-Winvalid-pch -Wtrampolines -Wpsabi -Wabi -Wodr -Wnarrowing -Wdeprecated -Wdisabled-optimization
            -Wstack-protector -Wopenmp-simd -Wcoverage-mismatch -Wmissing-profile -Wframe-address -Wscalar-storage-order",
    },
    Group {
        reason: "They tell the linker about shared libraries, pages and their protection, none of which a Z program has",
        spellings: "-Wl,--[no-]as-needed -Wl,--[no-]allow-shlib-undefined -Wl,--[no-]export-dynamic -Wl,-E -Wl,-Bstatic
            -Wl,-Bdynamic -Wl,-Bsymbolic -Wl,-Bsymbolic-functions -Wl,-static -Wl,-rpath=* -Wl,-rpath-link=* -Wl,-soname=*
            -Wl,--enable-new-dtags -Wl,--disable-new-dtags -Wl,--hash-style=* -Wl,-O,* -Wl,-n -Wl,--nmagic -Wl,-z,relro
            -Wl,-z,norelro -Wl,-z,now -Wl,-z,lazy -Wl,-z,text -Wl,-z,notext -Wl,-z,execstack -Wl,-z,noexecstack
            -Wl,-z,separate-code -Wl,-z,noseparate-code -Wl,-z,max-page-size=* -Wl,-z,common-page-size=*
            -Wa,--execstack -Wa,--noexecstack",
    },
    Group {
        reason: "They ask the linker or the assembler for what is always so",
        spellings: "-Wl,--start-group -Wl,--end-group -Wl,-( -Wl,-) -Wl,--no-undefined -Wl,-z,defs -Wl,-EL -Wl,-X
            -Wl,--discard-locals -Wl,--no-relax -Wl,--build-id=none -Wa,-EL -Wa,-g -Wa,--gen-debug -Wa,-gdwarf-*
            -Wa,--gdwarf-* -Wa,--gdwarf2 -Wa,--nocompress-debug-sections",
    },
    Group {
        reason: "The linker has no warnings, and nothing reads a build's identifier. GNU ld too ignores `--relax` where it cannot",
        spellings: "-Wl,--[no-]fatal-warnings -Wl,--warn-once -Wl,--no-warn-rwx-segments -Wl,--no-warn-execstack
            -Wl,--build-id -Wl,--build-id=sha1 -Wl,--build-id=md5 -Wl,--relax",
    },
];

/// Whether the list has this flag, `[[attribute]]` or `#pragma.word`.
pub fn has_no_effect(spelling: &str) -> bool {
    let is_covered_by = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => spelling.starts_with(start),
        None => spelling == pattern,
    };
    let mut patterns = NO_EFFECT.iter().flat_map(|group| group.spellings.split_whitespace());
    patterns.any(|pattern| match pattern.split_once("[no-]") {
        Some((before, after)) => {
            let rest = spelling.strip_prefix(before).unwrap_or("");
            rest.strip_prefix("no-").unwrap_or(rest) == after
        }
        None => is_covered_by(pattern),
    })
}
