/* Goes before the core when it is written as ordinary C. It is not preprocessed. */

long long core_draw(void);
double core_draw_float(void);
/* Neither returns. */
void core_fail(unsigned check);
void core_end(void);

char *core_allocate(unsigned long long size, int is_zeroed);
void core_free(char *block);
void core_copy(char *to, char *from, unsigned long long size);
void core_fill(char *to, unsigned char byte, unsigned long long size);
unsigned long long core_object_size(char *inside);
int core_same_object(char *one, char *other);

/* The reader's own check then sees the access, even if nothing uses its value. */
int core_touches(char *start, unsigned long long size) {
    static volatile char last;
    if (size) last = start[0], last = start[size - 1];
    (void)last;
    return 1;
}

static const long long core_most = 0x7fffffffffffffffLL, core_least = -0x7fffffffffffffffLL - 1;

int core_sum_overflows(long long a, long long b) { return b > 0 ? a > core_most - b : a < core_least - b; }

int core_difference_overflows(long long a, long long b) { return b < 0 ? a > core_most + b : a < core_least + b; }

int core_product_overflows(long long a, long long b) {
    if (a == 0 || b == 0) return 0;
    if (a > 0) return b > 0 ? a > core_most / b : b < core_least / a;
    return b > 0 ? a < core_least / b : b < core_most / a;
}
