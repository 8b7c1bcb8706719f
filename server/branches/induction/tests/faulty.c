/* Each of these can fail, mostly only at a size or a value that small runs never see. */

void task_late_cell(void) {
    int a[100000];
    for (int i = 0; i < 100000; i++) a[i] = i == 77777;
    for (int i = 0; i < 100000; i++) check(a[i] == 0);
}

void task_counter_wraps(void) {
    int count = 0;
    while (any()) count++;
    check(count >= 0);
}

void task_remainder_wraps(void) {
    unsigned x = 0;
    while (any()) x += 3;
    check(x % 3 == 0);
}

void task_identity_of_narrow_products(void) {
    int x = 0, y = any();
    long long product = 0;
    while (any()) x++, product += y;
    check(product == x * y);
}

void task_halved_equation(void) {
    unsigned x = any(), y = any();
    if (2 * x != 2 * y) return;
    while (any()) x++, y++;
    check(x == y);
}

void task_equal_only_when_narrow(void) {
    long long x = any(), y = x + 4294967296 * any();
    if ((int)x != (int)y) return;
    while (any()) x++, y++;
    check(x == y);
}

void task_fails_only_in_the_second_pass(void) {
    for (unsigned long long i = 0;; i++) check(i != 1);
}

void task_exit_in_a_late_pass(void) {
    int i = 0;
    for (; i < 100000; i++)
        if (i == 5 * 12345) goto out;
    return;
out:
    check(0);
}

static void bump(int *value) { *value += *value == 1 && any() == 4242; }

void task_write_through_a_parameter(void) {
    int flag = 1;
    for (int i = 0; i < 100000; i++) bump(&flag);
    check(flag == 1);
}

static void shift(int *to, const int *from, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i] + 1;
}

void task_aliased_parameters(void) {
    static int a[100000];
    shift(a + 1, a, 99999);
    check(a[70000] == 1);
}

static int next(void) {
    static unsigned short calls;
    return ++calls;
}

void task_static_local_is_shared(void) {
    int first = next();
    while (any()) check(next() == first);
}

void task_skipped_initial_value(void) {
    for (int i = 0; i < 2; i++) {
        if (i) goto inside;
        {
            int x = 1;
        inside:
            check(x == 1);
        }
    }
}

void task_fall_through(void) {
    int total = 0;
    while (any()) switch (any()) {
        case 12345: total = 1;
        case 1: total *= 2; break;
        default: total = 0;
        }
    check(total == 0);
}

void task_empty_array_has_no_ghost(void) {
    int n = any(), seen = 0;
    if (n < 0 || n > 99) return;
    int *a = malloc(n * sizeof(int));
    for (int i = 0; i < n; i++) a[i] = seen = 1;
    check(seen);
}

void task_two_cells_differ(void) {
    int a[100000];
    for (int i = 0; i < 100000; i++) a[i] = i / 90000;
    for (int i = 1; i < 100000; i++) check(a[i - 1] == a[i]);
}

void task_fact_is_stale(void) {
    int a[100000], limit = 5;
    for (int i = 0; i < 100000; i++) a[i] = limit;
    while (any() == 999) a[any() & 0xffff] = 6;
    for (int i = 0; i < 100000; i++) check(a[i] <= limit);
}

void task_runs_into_the_next_row(void) {
    static int grid[4][4];
    for (int i = 0; i < 5; i++) grid[0][i] = 1;
    check(grid[1][0] == 0);
}

void task_shadowed_name(void) {
    int x = 0;
    for (int x = 0; x < 100000; x++) {}
    check(x == 100000);
}

void task_not_a_number(void) {
    double zero = 0, x = 1;
    while (any() == 777) x = zero / zero;
    check(x == x);
}

void task_shift_too_far(void) {
    unsigned far = 32;
    while (any()) check((1u << far) == 0);
}

void plain_one_past_the_end(void) {
    int a[100000];
    for (int i = 0; i <= 100000; i++) a[i] = 0;
}

void plain_huge_unsigned_index(void) {
    int a[10], *middle = a + 5;
    while (any() == 777) middle[any() ? -1ul : 0] = 0;
}

void plain_short_block(void) {
    long *cells = malloc(100000 * sizeof(int));
    for (int i = 0; i < 100000; i++) cells[i] = 0;
}

void plain_sum_overflows(void) {
    int sum = 0;
    for (int i = 0; i < 100000; i++) sum += i;
}

void plain_unused_division(void) {
    for (int i = 0; i < 100000; i++) (void)(1 / (i - 3 * 30000));
}

void plain_least_over_minus_one(void) {
    int x = any();
    while (any()) x %= -1;
}

void plain_shift_into_the_sign(void) {
    for (int i = 0; i < 32; i++) (void)(1 << i);
}

void plain_negated_least(void) {
    int x = any();
    while (x < 0) x = -x;
}

void plain_empty_variable_length_array(void) {
    for (int n = 50000; n >= 0; n--) {
        int cells[n];
    }
}

/* What only a front end with types, scopes and constants gets right. */
typedef int tiny __attribute__((mode(QI)));
typedef int plain;
extern int twice[3];
int twice[] = {1};
const int fixed = 1;
void task_mode_attribute(void) { tiny x = 200; check(x == 200); }
void task_mode_before_value(void) { int x __attribute__((mode(QI))) = 200; check(x == 200); }
void task_null_test(void) { int a, *p = 0; if (any()) p = &a; check(p != 0); }
void task_case_under_if(void) { switch (any()) { default: if (0) case 1: any(); check(0); } }
void task_parenthesised_declaration(void) { int x = 1; { plain (x); check(x == 1); } }
void task_length_given_earlier(void) { check(sizeof twice == 4); }
void task_size_of_comparison(void) { check(sizeof(1 < 2) == 1); }
void plain_unset_pointer(void) { int a, *p; if (any()) p = &a; *p = 1; }
void plain_write_to_constant(void) { *(int *)&fixed = 2; }
void plain_literal(void) { char *word = "word"; word[0] = 'W'; }
static long chosen;
static int (*picks(long chosen))(char unused) { check(chosen == 0); return 0; }
void plain_function_pointer_as_result(void) { picks(1); }
void plain_volatile(void) { static volatile int x; check(x == 0); }
void plain_pointer_from_an_earlier_pass(void) { int *p = 0; while (any()) { int x = 1; if (any()) p = &x; if (p) check(*p == *p); } }
void plain_copy_of_a_later_target(void) { int a[8], b[2], *p = a, *q = 0; while (any()) { if (q) p = q; p[5] = 1; q = b; } }
void task_copy_of_a_later_offset(void) { int a[2] = {1, 0}, *p = a, *q = 0; while (any()) { if (q) p = q; check(*p); q = a + 1; } }

/* Wraps, remainders and conversions, as arithmetic on whole numbers sees them. */
void task_sum_wraps(void) { int s = 0; while (any()) s += 1000000; check(s >= 0); }
void task_product_wraps_often(void) { unsigned x = 1; while (any()) x *= 12; check(x != 0); }
void task_negative_remainder(void) { int x = 0; while (any()) x--; check(x % 3 >= 0); }
void task_quotient_rounds_to_zero(void) { int x = 0; while (any()) x--; check(x / 4 * 4 <= x); }
void task_narrowed(void) { long x = 0; while (any()) x += 512; check(x == 0 || (char)x != 0); }
