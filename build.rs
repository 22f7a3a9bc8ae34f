//! Links a release build for Linux so that it starts soon. Each of the two steps saves a quarter of a short run.
//!
//! The functions that such a run calls are put side by side, where otherwise every few calls would cost a page fault.
//! `bench/startup-order` writes the list. A name ends in a hash, which tells one use of a generic function from the
//! hundreds of others, and changes with the compiler or a library. So all that differ only in that come second.
//!
//! The binary is also linked at a fixed address, which spares the loader 55,000 pointers in our libraries' tables.
//! `RUSTFLAGS="-C relocation-model=pic"` leaves that step out.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs, io};

const ORDER: &str = "cli/startup-order.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={ORDER}");
    let variable = |name| env::var(name).unwrap_or_default();
    let has_flag = |words: &[&str]| words.iter().any(|word| variable("CARGO_ENCODED_RUSTFLAGS").contains(word));
    // lld and GNU ld know `INSERT`, but mold and gold do not.
    let has_usual_linker = variable("RUSTC_LINKER").is_empty() && !has_flag(&["-fuse-ld", "--ld-path", "linker="]);
    if variable("PROFILE") != "release" || variable("TARGET") != "x86_64-unknown-linux-gnu" || !has_usual_linker {
        return Ok(());
    }
    let exact = fs::read_to_string(ORDER)?;
    let (mut first, mut second, mut seen) = (String::new(), String::new(), HashSet::new());
    for name in exact.lines() {
        place(&mut first, name);
        if let Some((stem, _)) = name.rsplit_once("17h").filter(|(stem, _)| seen.insert(*stem)) {
            place(&mut second, &format!("{stem}17h"));
        }
    }
    let script = Path::new(&variable("OUT_DIR")).join("startup.ld");
    let sections = format!(".text.first : {{\n{first}}} .text.second : {{\n{second}}}");
    fs::write(&script, format!("SECTIONS {{ {sections} }} INSERT BEFORE .text;\n"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    if !has_flag(&["relocation-model", "crt-static"]) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    Ok(())
}

/// What runs once, such as a vector's first growth, the compiler takes for unlikely.
fn place(script: &mut String, name: &str) {
    // The copies of a Rust function get a suffix. A C function's name may be the start of another's.
    let rest = if name.starts_with("_ZN") || name.starts_with("_R") { "*" } else { "" };
    let _ = writeln!(script, "*(.text.{name}{rest} .text.unlikely.{name}{rest} .text.startup.{name}{rest})");
}
