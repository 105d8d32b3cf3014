//! Planted bugs in Rust. The input's first byte chooses one, and its second the way there.

#[inline(never)]
fn fail(why: &str) -> ! {
    panic!("planted: {why}")
}

#[inline(never)]
fn check(holds: bool) {
    assert!(holds);
}

#[inline(never)]
fn look_up(input: &[u8]) -> u8 {
    let table = input[..8].to_vec();
    table[usize::from(input[9])]
}

#[inline(never)]
fn compute(input: &[u8]) -> u8 {
    match input[0] {
        b'a' => input[usize::from(input[10]) + 100],
        b'b' => input[usize::from(input[11]) + 200] / 2,
        b'c' => 100 / (input[12] ^ b'x'),
        b'd' => input.iter().find(|byte| **byte == 0xff).copied().unwrap(),
        b'i' => look_up(input),
        _ => 0,
    }
}

#[inline(never)]
fn validate(input: &[u8]) {
    if input[0] == b'e' {
        fail("one");
    }
    println!("{}", input.len());
    if input[0] == b'f' {
        fail("another");
    }
    check(input[0] != b'g');
    println!("{}", input[1]);
    check(input[0] != b'h');
    println!("{}", input[2]);
}

#[inline(never)]
fn parse(input: &[u8], way: u8) {
    if way >= 2 {
        parse(input, way - 2);
    } else if way == 1 {
        validate(input);
    }
    println!("{}", compute(input));
    validate(input);
    println!("{way}");
}

fn main() {
    let path = std::env::args().nth(1).unwrap_or_default();
    let input = std::fs::read(path).unwrap_or_default();
    if input.len() > 12 {
        parse(&input, input[1]);
    }
}
