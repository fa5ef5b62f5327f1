//! No call of a program reaches a file outside its `--dir`.

use std::os::unix::fs::symlink;

use crate::support::Sandbox;

/// Tries everything on the path that it is given, and prints what worked.
const PROGRAM: &str = r#"#include <stdio.h>
int main(int count, char **paths) {
    for (const char *mode = "r\0a\0w\0"; *mode; mode += 2)
        if (fopen(paths[1], mode)) printf("%s ", mode);
    if (!rename(paths[1], "moved") && !rename("moved", paths[1])) printf("from ");
    if (fopen("own", "w") && !rename("own", paths[1])) printf("onto ");
    if (!remove(paths[1])) printf("removed");
}
"#;

#[test]
fn no_path_leads_out() {
    let sandbox = Sandbox::with("main.c", PROGRAM);
    sandbox.write("inside/sub/file", "").write("inside-not/secret", "kept").zsim("cc main.c -o a.elf").succeeds();
    let outside = sandbox.path("inside-not").display().to_string();
    let link = |target: &str, name: &str| symlink(target, sandbox.path("inside").join(name)).unwrap();
    link("../inside-not", "relative");
    link(&outside, "absolute");
    let attempt = |path: &str, worked: &str| {
        for (command, program) in [("run", "a.elf"), ("interp", "main.c")] {
            sandbox.zsim_args(&[command, program, "--dir", "inside", "--", path]).prints(worked);
        }
    };
    attempt("sub/../new", "a w from onto removed");
    let climbing = format!("{}/../inside-not", sandbox.path("inside").display());
    for folder in ["../inside-not", "sub/../../inside-not", &outside, &climbing, "relative", "absolute"] {
        attempt(&format!("{folder}/secret"), "");
        attempt(&format!("{folder}/new"), "");
    }
    // A link is itself inside, so it can be moved and removed, but not followed.
    for target in ["../inside-not/secret", "../inside-not/new"] {
        link(target, "link");
        sandbox.zsim("run a.elf --dir inside -- link").prints("from onto removed");
    }
    assert_eq!(sandbox.read("inside-not/secret"), "kept");
    assert_eq!(sandbox.path("inside-not").read_dir().unwrap().count(), 1);
}
