//! Generated programs, with the compiler as the judge. `DISPROVE_TEST_PROGRAMS=2000` makes a long run.

use fastrand::Rng;

use super::every_input::exhausts;
use super::{PRELUDE, limits, prove};
use crate::tools::process;
use crate::tools::toolbox::Toolbox;

fn how_many() -> u64 {
    std::env::var("DISPROVE_TEST_PROGRAMS").map_or(12, |count| count.parse().expect("a number"))
}

/// What `main_body` prints.
async fn run_natively(code: &str, main_body: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let text = format!("{}{PRELUDE}{code}\nint main(void) {{ {main_body} }}", include_str!("exhaust.c"));
    std::fs::write(folder.path().join("all.c"), text).unwrap();
    let compiler = Toolbox::find(&Default::default()).cc.unwrap();
    compiler.run(["-fwrapv", "-fsigned-char", "all.c", "-o", "all"], folder.path(), limits()).await.unwrap();
    let output =
        process::run(process::command(folder.path().join("all"), folder.path()), limits()).await.unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// Safe as long as each `{first|others}` gives its first choice. Any other choice may plant a fault.
const SHAPES: [&str; 8] = [
    "for (i = {0|1}; i < {n|n - 1}; i{++| += 2}) { NOISE a[i] = {v|v + (i == 5)|i}; }
     for (i = 0; i {<|<=} n; i++) check(a[i] == v);",
    "for (i = 0; i < n; i++) a[i] = v * i;
     for (i = n - 1; i {>=|>} 0; i--) { b[n - 1 - i] = a[{i|i / 2|i + 1}]; NOISE }
     for (j = 0; j < n; j++) check(a[j] == b[{n - 1 - j|j}]);",
    "for (i = 0; i < n; i++) a[i] = small();
     for (i = 0; i < {n|n - 1|5}; i++) { if (a[i] {>|<|==} s) s = a[i]; NOISE }
     for (j = 0; j < n; j++) check(a[j] {<=|<} s);",
    "for (i = 0; i < n; i++) a[i] = {1|1 + (i == 4)|v};
     for (i = 0; i < n; i++) { NOISE s += a[i]; }
     check(s == {n|n + v});",
    "i = 0; do { NOISE s += {2|3}; t = t + {1|1 + (s > 8)}; } while (++i < n);
     check(s == 2 * t); check(s % 2 == 0);",
    "for (i = 0; i < n; i++) for (j = {0|i|1}; j < v; j++) { NOISE s++; }
     check(s == {i * v|i * j + (n == 6)|n + v});",
    "for (i = 0; i < n; i++) a[i] = small();
     for (i = 0; i < n && a[i] != v; i{++| += 2}) { NOISE }
     for (j = 0; j {<|<=} i; j++) check(a[j] != v);",
    "for (i = 0; i < n; i++) a[i] = i;
     for (i = 0; i < n; i++) { a[i] = a[{i|i / 2|0}] + v; NOISE }
     for (i = 0; i < n; i++) check(a[i] == i + v);",
];

const NOISE: &str = "{u++;|if (i == 4) break;|if (i == 3 && v == 2) continue;|if (i == 5) a[0]++;|\
                     if (u++ == 4) s--;|if (i == n - 2) goto end;|if (i > 3) v = 1;|if (i == 2) return;|\
                     if (i == 4) set(&b[1], 9);|if (i == 5) set(&t, 0);|while (u < i) u++, s += u == 5;}";

fn program(random: &mut Rng) -> String {
    let shape = random.choice(SHAPES).unwrap().replace("NOISE", NOISE);
    let choices = regex::Regex::new(r"\{([^{}]*\|[^{}]*)\}").unwrap();
    let one_in = random.choice([2, 4, 1000]).unwrap();
    let body = choices.replace_all(&shape, |found: &regex::Captures| {
        let all: Vec<&str> = found[1].split('|').collect();
        all[if random.u32(..one_in) == 0 { random.usize(1..all.len()) } else { 0 }].to_owned()
    });
    format!(
        "int a[9] = {{0}}, b[9] = {{0}}, i = 0, j = 0, s = 0, t = 0, u = 0, v = small(), n = small(); n += 2 * small();
         {body} return; end: check(v != 2 || n < 6);"
    )
}

#[tokio::test]
async fn no_program_that_can_fail_is_proved() {
    let function = |seed| format!("void p{seed}(void) {{ {} }}\n", program(&mut Rng::with_seed(seed)));
    let helper = "void set(int *cell, int value) { *cell = value; }\n";
    let code: String = (0..how_many()).map(function).collect();
    let calls: String = (0..how_many()).map(|seed| format!("printf(\"%d\", can_fail(p{seed}));")).collect();
    let (mut faulty, mut proved, mut exhausted) = (0, 0, 0);
    for (seed, fails) in (0..).zip(run_natively(&format!("{helper}{code}"), &calls).await.chars()) {
        let verdict =
            prove(&format!("{helper}{}", function(seed)), &format!("p{seed}"), seed % 3 != 0, &[]).await;
        assert!(fails == '0' || verdict.is_err(), "proved, but it fails: {}", function(seed));
        let is_exhausted =
            exhausts(&format!("{helper}{}", function(seed)), &format!("p{seed}"), seed % 3 != 0).is_ok();
        assert!(fails == '0' || !is_exhausted, "exhausted, but it fails: {}", function(seed));
        exhausted += u64::from(is_exhausted);
        faulty += u64::from(fails == '1');
        proved += u64::from(verdict.is_ok());
    }
    println!(
        "{faulty} faulty. Of the other {}, {proved} proved by induction and {exhausted} exhausted",
        how_many() - faulty
    );
    assert!(faulty >= how_many() / 6 && proved.min(exhausted) >= how_many() / 6);
}

const TYPES: [&str; 9] = [
    "_Bool",
    "char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long long",
];

/// It has few parentheses, so that it tests the parser's precedence too.
fn expression(random: &mut Rng, depth: u32) -> String {
    let operators = ["+", "-", "*", "&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"];
    let literals =
        ["1", "-1", "255", "0x80000000", "2147483648", "-7u", "'\\377'", "65535L", "sizeof(short)"];
    let (kind, pick) = (if depth == 0 { random.u32(..2) } else { random.u32(1..12) }, random.usize(..1000));
    let mut part = || expression(random, depth - 1);
    match kind {
        0 => literals[pick % literals.len()].to_owned(),
        1 => format!("x{}", pick % TYPES.len()),
        2 => format!("{} {}", ["-", "~", "!", "+"][pick % 4], part()),
        3 => format!("({}) {}", TYPES[pick % TYPES.len()], part()),
        4 => format!("{} ? {} : {}", part(), part(), part()),
        5 => format!("(({}) {})", part(), ["/ 7", "% -5", "/ 3u", ">> 3", "<< 9"][pick % 5]),
        6 => format!("({})", part()),
        _ => format!("{} {} {}", part(), operators[pick % operators.len()], part()),
    }
}

#[tokio::test]
async fn expressions_have_the_values_that_the_compiler_gives_them() {
    for seed in 0..how_many() / 4 {
        let mut random = Rng::with_seed(seed);
        let values: Vec<i32> = TYPES.iter().map(|_| random.i32(..) >> random.u32(..32)).collect();
        let declare = |value: &dyn Fn(usize) -> String| -> String {
            TYPES.iter().enumerate().map(|(at, name)| format!("{name} x{at} = {};", value(at))).collect()
        };
        let known = declare(&|at| values[at].to_string());
        let mut expressions: Vec<String> = (0..30).map(|_| expression(&mut random, 3)).collect();
        // tree-sitter misreads some, such as `(x) - 1`, and those are declined.
        expressions.retain(|one| {
            super::prover(&format!("void f(void) {{ {known} ({one}) == 1; }}"), "f", true, "".as_ref())
                .is_ok()
        });
        assert!(expressions.len() > 15);
        let prints: String = expressions
            .iter()
            .map(|one| format!("printf(\"%llu \", (unsigned long long)({one}));"))
            .collect();
        let printed = run_natively("", &format!("{known}{prints}")).await;
        let checks: String = expressions
            .iter()
            .zip(printed.split(' '))
            .map(|(one, value)| format!("check(({one}) == {value}ull);\n"))
            .collect();
        // With known values we fold the expressions ourselves. With inputs, CBMC evaluates them.
        let inputs: String = values
            .iter()
            .enumerate()
            .map(|(at, value)| format!("int in{at} = any(); __disprove_assume(in{at} == {value});"))
            .collect();
        for start in [known, inputs + &declare(&|at| format!("in{at}"))] {
            let code = format!("void f(void) {{ {start}\n{checks} }}");
            assert_eq!(prove(&code, "f", true, &[]).await, Ok(Vec::new()), "{code}");
            assert_eq!(exhausts(&code, "f", true), Ok(()), "{code}");
        }
    }
}

/// An exhaustive run keeps an input as a range for as long as it is only copied, converted and compared.
#[tokio::test]
async fn ranges_of_inputs_are_split_without_losing_a_value() {
    let mut random = Rng::with_seed(1);
    let mut test = || {
        let constant = random.choice([-129, -128, -1, 0, 1, 2, 126, 127, 128, 255, 256]).unwrap();
        let side =
            format!("({}){}", random.choice(TYPES).unwrap(), random.choice(["x", "y", "copy"]).unwrap());
        let sign = random.choice(["<", "<=", ">", ">=", "==", "!="]).unwrap();
        [format!("{side} {sign} {constant}"), format!("{constant} {sign} {side}"), format!("{side} {sign} y")]
            [random.usize(..3)]
        .clone()
    };
    let start = "signed char x = byte(); unsigned char y = byte(); long copy = x;";
    let programs: Vec<String> = (0..how_many() * 2)
        .map(|index| {
            format!(
                "void p{index}(void) {{ {start} if ({} && {}) check({} || {}); }}",
                test(),
                test(),
                test(),
                test()
            )
        })
        .collect();
    let calls: String =
        (0..programs.len()).map(|index| format!("printf(\"%d\", can_fail(p{index}));")).collect();
    let native = format!("int byte(void) {{ return __disprove_choice(0, 255); }}{}", programs.concat());
    let verdicts = run_natively(&native, &calls).await;
    assert!(verdicts.contains('0') && verdicts.contains('1'));
    for (index, fails) in verdicts.chars().enumerate() {
        let code = format!("int byte(void) {{ return any(); }}{}", programs[index]);
        assert_eq!(exhausts(&code, &format!("p{index}"), false).is_ok(), fails == '0', "{code}");
    }
}
