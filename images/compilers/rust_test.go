package compilers

import (
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// Each library crate gives a number from a file that rustc does not list among its inputs.
var crates = []string{
	"Cargo.toml", `package = { name = "top", version = "1.0.0", edition = "2021" }
dependencies = { plain.path = "plain", native.path = "native", embeds.path = "embeds", expands.path = "expands" }`,
	"src/main.rs", `fn main() { println!("{} {} {} {}", plain::get(), native::get(), embeds::get(), expands::get()) }`,

	"plain/Cargo.toml", `package = { name = "plain", version = "1.0.0", edition = "2021" }`,
	"plain/src/lib.rs", `pub fn get() -> &'static str { include_str!("../number") }`,

	"native/Cargo.toml", `package = { name = "native", version = "1.0.0", edition = "2021" }`,
	"native/build.rs", `fn main() { println!("cargo:rustc-link-search=native={}/../build", env!("CARGO_MANIFEST_DIR")) }`,
	"native/src/lib.rs", `#[link(name = "n", kind = "static")] extern "C" { fn n() -> i32; } pub fn get() -> i32 { unsafe { n() } }`,
	"native/n.c", "int n(void) { return\n#include \"number\"\n; }",

	"embeds/Cargo.toml", `package = { name = "embeds", version = "1.0.0", edition = "2021" }`,
	"embeds/src/lib.rs", `std::arch::global_asm!(".section .rodata", ".globl BLOB", "BLOB: .incbin \"embeds/number\"", ".text");
extern "C" { static BLOB: u8; } pub fn get() -> char { unsafe { BLOB as char } }`,

	"expands/Cargo.toml", `package = { name = "expands", version = "1.0.0", edition = "2021" }
dependencies = { reads.path = "../reads" }`,
	"expands/src/lib.rs", `pub fn get() -> i32 { reads::number!() }`,
	"reads/Cargo.toml", `package = { name = "reads", version = "1.0.0", edition = "2021" }
lib = { proc-macro = true }`,
	"reads/src/lib.rs", `use proc_macro::TokenStream;
#[proc_macro] pub fn number(_: TokenStream) -> TokenStream { std::fs::read_to_string("expands/number").unwrap().parse().unwrap() }`,
}

func TestACachedCrateHoldsTodaysFiles(t *testing.T) {
	m := newMachine(t, cuda13, debians)
	m.sh(`ln -s "$1" ../sccache`, condaForges)
	m.write(crates...)
	const command = "/usr/bin/cc -c native/n.c -o build/n.o && ar rcD build/libn.a build/n.o && " +
		"RUSTFLAGS=-Clinker=/usr/bin/cc cargo run --quiet --offline --release --target-dir build >build/said"
	for _, number := range []string{"1", "2"} {
		m.write("plain/number", number, "native/number", number, "embeds/number", number, "expands/number", number)
		m.build(true, command)
		expect.List(t, strings.Fields(m.sh("cat build/said")), number, number, number, number)
	}
	expect.List(t, results(m.build(true, command)), "hit", "hit")
}

func TestLessCommonCratesHoldTodaysFiles(t *testing.T) {
	const (
		blob    = `extern "C" { static BLOB: u8; } pub fn get() -> u8 { unsafe { BLOB } }`
		native  = `#[link(name = "n", kind = "static")] extern "C" { fn n() -> i32; } pub fn get() -> i32 { unsafe { n() } }`
		section = ".section .rodata\n.globl BLOB\nBLOB:\n.include \"number.s\"\n.text\n"
		object  = `echo "int n() { return $N; }" | /usr/bin/cc -xc -c - -o build/n.o && `
	)
	for name, c := range map[string]struct{ source, before string }{
		"assembly code in a file":       {`std::arch::global_asm!(include_str!("../blob.s"));` + blob, "echo .byte $N >number.s"},
		"assembly code in a raw string": {`std::arch::global_asm!(r#"` + section + `"#);` + blob, "echo .byte $N >number.s"},
		"a thin archive":                {native, object + "ar rcDT build/libn.a build/n.o"},
		"a link to no archive":          {native, object + "ar rcD build/libn.a build/n.o && ln -s gone build/libgone.a"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, cuda13, debians)
			m.sh(`ln -s "$1" ../sccache`, condaForges)
			m.write("Cargo.toml", `package = { name = "top", version = "1.0.0", edition = "2021" }`,
				"src/main.rs", `fn main() { print!("{}", top::get()) }`, "src/lib.rs", c.source, "blob.s", section)
			m.env["RUSTFLAGS"] = "-Clinker=/usr/bin/cc -Lnative=build"
			for _, number := range []string{"1", "2"} {
				m.env["N"] = number
				m.build(true, c.before+" && cargo run --quiet --offline --release --target-dir build >build/said")
				expect.Same(t, m.sh("cat build/said"), number)
			}
		})
	}
}
