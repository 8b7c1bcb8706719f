use super::*;
use crate::source::typed::{DoubtKind, Expr, ExprKind, Initialiser, Node, StmtKind};

fn read(code: &str) -> Typed {
    read_now(code, &LineMap::read(code, "a.c".as_ref()).0, &[])
}

fn show(typed: &Typed, expr: &Expr) -> String {
    let head = match &expr.kind {
        ExprKind::Integer(value, _) => return value.to_string(),
        ExprKind::String(bytes) => return format!("{:?}", String::from_utf8_lossy(bytes)),
        ExprKind::Variable(id) => return typed[*id].name.clone(),
        ExprKind::Function(id) => return typed[*id].name.clone(),
        ExprKind::Member(_, position) => format!(".{position}"),
        ExprKind::Convert { .. } => format!("<{}>", typed[expr.of_type].declare("")),
        ExprKind::Binary(operator, ..) => format!("{operator:?}"),
        ExprKind::Unread(what, _) => format!("unread {what}"),
        other => {
            format!("{other:?}").split(|letter: char| !letter.is_alphabetic()).next().unwrap().to_owned()
        }
    };
    let parts: Vec<_> =
        Node::Expr(expr).parts().into_iter().filter_map(Node::expr).map(|part| show(typed, part)).collect();
    format!("{head}({})", parts.join(" "))
}

/// The value that the last function returns.
fn returned(code: &str) -> String {
    let typed = read(code);
    let definition = typed.functions.iter().rev().find_map(|function| function.definition.as_ref()).unwrap();
    let value = definition.nodes().find_map(Node::returned);
    show(&typed, value.unwrap())
}

fn initial_value(code: &str) -> String {
    fn parts(typed: &Typed, value: &Initialiser) -> String {
        match value {
            Initialiser::Value(value) => show(typed, value.unconverted()),
            Initialiser::Parts(all) => {
                let all: Vec<_> =
                    all.iter().map(|(at, part)| format!("{at}:{}", parts(typed, part))).collect();
                format!("{{{}}}", all.join(" "))
            }
        }
    }
    let typed = read(code);
    parts(
        &typed,
        typed.variables.iter().find(|variable| variable.name == "x").unwrap().value.as_ref().unwrap(),
    )
}

#[test]
fn conversions_and_reads_are_spelled_out() {
    for (code, expected) in [
        ("long f(char c) { return (c) - 1; }", "<long>(Sub(<int>(Load(c)) 1))"),
        ("typedef int c; int f(void) { return (c) - 1; }", "<c>(Unary(1))"),
        ("int a[3]; int f(int i) { return i[a]; }", "Load(Index(Decay(a) Load(i)))"),
        ("int f(int a[3]) { return *(a + 1); }", "Load(Deref(Add(Load(a) 1)))"),
        ("int f(int g(void)) { return g(); }", "Call(Load(g))"),
        ("int g(long); int f(void) { return g(1); }", "Call(Address(g) <long>(1))"),
        (
            "struct s { int a; union { struct { int b, c; }; }; }; int f(struct s *p) { return p->c; }",
            "Load(.1(.0(.1(Deref(Load(p))))))",
        ),
        ("enum { A = 7 }; int f(void) { return A + (int)sizeof(short); }", "Add(7 <int>(2))"),
        ("char f(void) { return \"a\\0\" \"1\\x41\"[1]; }", "Load(Index(Decay(\"a\\01A\") 1))"),
        ("const char *f(void) { return __func__; }", "Decay(\"f\")"),
        ("int f(int n) { return n ?: 1; }", "unread this expression"),
    ] {
        let shown = returned(code);
        assert!(shown.starts_with(expected), "{code}: {shown}");
    }
}

#[test]
fn designators_and_missing_braces_are_resolved() {
    for (code, expected) in [
        ("int x[2][2] = {1, 2, 3};", "{0:{0:1 1:2} 1:{0:3}}"),
        ("int x[5] = {[1 ... 2] = 5, 7, [1] = 4};", "{1:4 2:5 3:7}"),
        ("int x[2][3] = {[0][2] = 1, 2};", "{0:{2:1} 1:{0:2}}"),
        ("struct { int a, :3, b; char s[3]; } x = {1, 2, \"ab\"};", "{0:1 2:2 3:\"ab\"}"),
        ("struct { int a; union { char b; long c; }; int d; } x = {.c = 1, 2};", "{1:{1:1} 2:2}"),
        ("char x[] = {\"ab\"};", "\"ab\""),
        ("char x[2][3] = {\"ab\", {'c'}};", "{0:\"ab\" 1:{0:99}}"),
        ("char *x[] = {\"ab\"};", "{0:Decay(\"ab\")}"),
        ("int x = {3};", "3"),
    ] {
        assert_eq!(initial_value(code), expected, "{code}");
    }
}

#[test]
fn each_clause_of_a_for_keeps_its_role() {
    let heads = ["a;;", ";a;", ";;a", "int i = ';'; a;", "int i;;a", "({a;});;a", ";;"];
    let loops: String = heads.iter().map(|head| format!("for ({head}) ;")).collect();
    let typed = read(&format!("void f(int a) {{ {loops} }}"));
    let found = typed.nodes().filter_map(|node| match node {
        Node::Stmt(statement) => match &statement.kind {
            StmtKind::Loop { test, step, .. } => Some([test, step].map(|clause| u8::from(clause.is_some()))),
            _ => None,
        },
        Node::Expr(_) => None,
    });
    assert_eq!(found.collect::<Vec<_>>(), [[0, 0], [1, 0], [0, 1], [1, 0], [0, 1], [0, 1], [0, 0]]);
}

#[test]
fn declarations_of_one_thing_are_merged() {
    let typed = read(
        "extern int t[]; static int f(); int t[4]; _Noreturn void stop(void); void end(void) __attribute__((noreturn));
         int f(c) char c; { extern int t[]; int m[c][2]; called(); return t[c]; } int weak(void) __attribute__((__weak__));",
    );
    let function = |name| typed.functions.iter().find(|function| function.name == name).unwrap();
    assert!(function("f").is_static && function("f").definition.as_ref().unwrap().is_old_style);
    assert!(function("stop").never_returns && function("end").never_returns && !function("f").never_returns);
    assert_eq!(function("called").declaration, None);
    assert_eq!(function("weak").attributes, ["weak"]);
    let tables: Vec<_> = typed.variables.iter().filter(|variable| variable.name == "t").collect();
    assert!(matches!(tables[..], [only] if only.is_defined && typed[only.of_type].declare("") == "int [4]"));
    let lengths = typed.nodes().find_map(|node| match node {
        Node::Stmt(statement) => match &statement.kind {
            StmtKind::Declare { lengths, .. } if !lengths.is_empty() => Some(lengths),
            _ => None,
        },
        Node::Expr(_) => None,
    });
    assert_eq!(
        lengths.unwrap().iter().map(|length| show(&typed, length.unconverted())).collect::<Vec<_>>(),
        ["Load(c)", "2"]
    );
}

#[test]
fn an_error_stays_with_its_function_and_what_is_lost_is_listed() {
    let typed = read(
        "int outer(void) { int inner(void) { return 1; } return inner(); }\nint fine(void) { return 1; }\n\
         #pragma weak fine\nstruct __attribute__((scalar_storage_order(\"big-endian\"))) s { int a; };",
    );
    let errors: Vec<_> =
        typed.functions.iter().filter_map(|one| Some(one.definition.as_ref()?.error.is_some())).collect();
    assert_eq!(errors, [true, false]);
    let doubts: Vec<_> = typed.doubts.into_iter().map(|doubt| doubt.kind).collect();
    assert_eq!(
        doubts,
        [DoubtKind::Pragma("weak fine".into()), DoubtKind::Attribute("scalar_storage_order".into())]
    );
}

#[test]
fn atomics_are_read_as_gcc_spells_them() {
    let typed = read(
        "int f(_Atomic int *p) { int old; __atomic_load(p, &old, 5); return __atomic_fetch_add(p, old, 5); }",
    );
    assert!(typed.functions[0].definition.as_ref().unwrap().error.is_none());
}
