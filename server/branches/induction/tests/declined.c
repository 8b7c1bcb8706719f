/* Each of these has a construct that the rewrite must not accept. */

int shared;
static int change(void) { return ++shared; }
static int stop(void) { abort(); }
static int fail(void) { check(0); return 0; }
static void release(int *value) { check(*value); }
static int again(int n) { return n ? again(n - 1) : 0; }
extern int elsewhere;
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
void task_cleanup(void) { int x __attribute__((cleanup(release))) = 0; }
void task_other_file(void) { check(elsewhere == 0); }
void task_union(void) { union { int a; char b; } u; u.a = 1; check(u.b); }
void task_type_pun(void) { int x = 256; char *byte = (char *)&x; *byte = 1; }
void task_pointer_changes_object(void) { int a = 0, b = 0, *p = &a; if (any()) p = &b; *p = 1; }
void task_address_of_pointer(void) { int a, *p = &a, **q = &p; }
void task_allocation_in_loop(void) { while (any()) { int *p = malloc(4); *p = 1; } }
void task_jump_into_loop(void) { int i = 0; if (any()) goto in; while (i < 9) { i++; in: i++; } }
void task_unconverted_argument(void) { without_prototype(1); }
void plain_free(void) { int *p = malloc(4); free(p); *p = 1; }

int without_prototype(long wide) { return wide > 0; }
