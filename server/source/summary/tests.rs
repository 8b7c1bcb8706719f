use super::*;

const PRELUDE: &str = "struct s { char tag; int a, b, cells[4], *far; }; struct s *kept;
    void *memset(void *, int, unsigned long), *malloc(unsigned long), *realloc(void *, unsigned long), free(void *); _Noreturn void stop(void);";

fn summary(code: &str) -> Rc<Summary> {
    let graph = Graph::of(vec![Translation::of(&format!("{PRELUDE}\n{code}"))]);
    Summaries::new(&graph).of(graph.function(graph.find("f").unwrap()).unwrap())
}

#[test]
fn written_first_holds_on_every_path() {
    let helpers =
        "static void set(struct s *p) { if (p) p->a = 1; } static int get(struct s *p) { return p->a; }
        static void maybe(struct s *p, int c) { if (c) p->a = 1; }";
    // The body, whether it plainly reads first, and whether it may.
    for (body, plainly, may) in [
        ("if (c) p->a = 1; return p->a;", true, true),
        ("if (c) p->a = 1; else p->a = 2; return p->a;", false, false),
        ("if (c) p->a = 1; else stop(); return get(p);", false, false),
        ("p->b = 1; return get(p);", true, true),
        ("c && (p->a = 1); return p->a;", true, true),
        ("while (c--) p->a = 1; return p->a;", true, true),
        ("do { if (c) break; p->a = 1; } while (0); return p->a;", true, true),
        ("switch (c) { case 1: p->a = 1; break; default: p->a = 2; } return p->a;", false, false),
        ("switch (c) { case 1: p->a = 1; case 2: return p->a; } return 0;", true, true),
        ("if (c) goto late; p->a = 1; back: return p->a; late: goto back;", true, true),
        ("set(p); return p->a;", false, false),
        ("maybe(p, c); return p->a;", false, true),
        ("memset(p, 0, sizeof *p); return p->cells[c];", false, false),
        ("memset(p, 0, 4); return p->b;", false, true),
        ("p->cells[0] = 1; return p->cells[c];", false, true),
        ("struct s *q = p; q->a = 1; return p->a;", false, false),
        ("struct s *q = 0; while (c--) { if (q) return q->a; q = p; } return 0;", true, true),
        ("kept = p; return kept->a;", false, true),
        ("struct s *q = realloc(p, 99); return q->a;", false, true),
        ("kept = p; return 0;", false, false),
        ("p->far[0] = 1; return 0;", true, true),
    ] {
        let usage = &summary(&format!("{helpers} int f(struct s *p, int c) {{ {body} }}")).pointers[0];
        assert_eq!((usage.reads_first, usage.may_read_first), (plainly, may), "{body}");
    }
}

#[test]
fn stored_function_pointers_are_followed() {
    let found = summary(
        "static struct { void *(*first)(unsigned long); void (*second)(void *); } table = {malloc, free};
         static void run(void (*action)(void *), void *on) { action(on); }
         void f(char *old, struct s *owner, int n) { table.second(old); run(table.second, owner->far); table.first(n); }",
    );
    assert!(found.pointers[0].freed && found.pointers[1].frees_field && !found.pointers[1].freed);
    assert!(found.allocates && found.numbers[2].sizes_allocation);
}

#[test]
fn a_recursion_passes_uses_around() {
    let found =
        summary("int total; void f(int *a, int *b, int n) { if (n) f(b, a, n - 1); else total = a[1]; }");
    assert!(found.pointers[1].indexed && found.pointers[1].reads_first);
    assert!(found.statics.values().map(|usage| (usage.written, usage.read)).eq([(true, false)]));
}
