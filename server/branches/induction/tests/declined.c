/* Each of these has a construct that the rewrite must not accept. */

int shared;
static int change(void) { return ++shared; }
static int stop(void) { abort(); }
static int fail(void) { check(0); return 0; }
static int again(int n) { return n ? again(n - 1) : 0; }
typedef int tiny __attribute__((mode(QI)));
typedef int plain;
extern int twice[3];
int twice[] = {1};
extern int elsewhere;
const int fixed = 1;
int without_prototype();

void task_operand_order(void) { check(shared + change() == 1); }
void task_index_order(void) { int a[4], i = 0; a[i] = i++; }
void task_written_twice(void) { int i = 0; i = i++; }
void task_compound_order(void) { shared += change(); }
void task_stop_hides_failure(void) { (void)(stop() + fail()); }
void task_recursion(void) { again(3); }
void task_unknown_call(void) { undefined(); }
void task_function_pointer(void) { int (*call)(void) = change; call(); }
void task_assembly(void) { __asm__("nop"); }
void task_volatile(void) { volatile int x = 0; check(x == 0); }
void task_mode_attribute(void) { tiny x = 200; check(x == 200); }
void task_packed_enum(void) { enum narrow x = 300; check(x == 300); }
void task_cleanup(void) { int x __attribute__((cleanup(change))) = 0; }
void task_mode_before_value(void) { int x __attribute__((mode(QI))) = 200; check(x == 200); }
void task_type_of(void) { char c; __typeof__(c + 0L) x = 0; }
void task_other_file(void) { check(elsewhere == 0); }
void task_union(void) { union { int a; char b; } u; u.a = 1; }
void task_type_pun(void) { int x = 256; char *byte = (char *)&x; *byte = 1; }
void task_pointer_changes_object(void) { int a = 0, b = 0, *p = &a; if (any()) p = &b; *p = 1; }
void task_address_of_pointer(void) { int a, *p = &a, **q = &p; }
void task_null_test(void) { int a, *p = 0; if (any()) p = &a; check(p != 0); }
void task_allocation_in_loop(void) { while (any()) { int *p = malloc(4); *p = 1; } }
void task_jump_into_loop(void) { int i = 0; if (any()) goto in; while (i < 9) { i++; in: i++; } }
void task_case_under_if(void) { switch (any()) { default: if (0) case 1: shared = 1; check(0); } }
void task_jump_from_expression(void) { while (1) ({ break; }); }
void task_unconverted_argument(void) { without_prototype(1); }
void task_parenthesised_declaration(void) { int x = 1; { plain (x); check(x == 1); } }
void task_length_given_earlier(void) { check(sizeof twice == 4); }
void task_local_typedef(void) { typedef char tiny; }
void task_size_of_comparison(void) { check(sizeof(1 < 2) == 1); }
void plain_unset_pointer(void) { int a, *p; if (any()) p = &a; *p = 1; }
void plain_write_to_constant(void) { *(int *)&fixed = 2; }
void plain_free(void) { int *p = malloc(4); free(p); *p = 1; }
void plain_literal(void) { char *word = "word"; word[0] = 'W'; }

int without_prototype(long wide) { return wide > 0; }
enum narrow { ONE = 1 } __attribute__((packed));

static long chosen;
static int (*picks(long chosen))(char unused) { check(chosen == 0); return 0; }
void plain_function_pointer_as_result(void) { picks(1); }
