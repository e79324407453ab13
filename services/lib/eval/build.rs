//! Has the crate built again when a change is added to the set, which the compiler alone would not notice.

fn main() {
    println!("cargo:rerun-if-changed=set");
}
