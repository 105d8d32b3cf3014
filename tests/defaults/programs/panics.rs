// Panics in one of two places, or exits with a panic's status for a reason of its own.
use std::io::Read;

fn main() {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).expect("a file");
    match input.first() {
        Some(b'i') => println!("{}", input[input.len() + 7]),
        Some(b'p') => panic!("planted"),
        Some(b'e') => std::process::exit(101),
        Some(b'r') => drop(std::panic::catch_unwind(|| panic!("caught"))),
        _ => {}
    }
}
