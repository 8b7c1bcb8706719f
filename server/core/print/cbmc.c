/* Goes before the core when CBMC reads it. It is not preprocessed. */

int nondet_choice(void);
char *nondet_pointer(void);
__CPROVER_size_t nondet_offset(void);

/* Any one of the constants, and any two of the literals. */
static const void *a_constant, *a_literal, *another_literal;
/* Any one of the pointers in memory that may reach only a part of their object, and that part. */
static char *a_stored;
static long long a_stored_low, a_stored_high;
/* The same for the pointer that the last call returned. */
static long long returned_low, returned_high;

/* CBMC's own copies can go wrong in an array of elements wider than a byte. So these watch one byte, which may be
   any of the target's object, and return whether it ends as it should. */
static unsigned char *any_byte(char *inside) {
    __CPROVER_size_t offset = nondet_offset();
    if (offset >= __CPROVER_OBJECT_SIZE(inside)) offset = 0;
    return (unsigned char *)inside - __CPROVER_POINTER_OFFSET(inside) + offset;
}

static __CPROVER_size_t distance(const void *from, const void *to) {
    return (__CPROVER_size_t)__CPROVER_POINTER_OFFSET(to) - (__CPROVER_size_t)__CPROVER_POINTER_OFFSET(from);
}

static int copies(char *to, char *from, __CPROVER_size_t size) {
    if (!size || !__CPROVER_r_ok(to, size) || !__CPROVER_r_ok(from, size)) return 1;
    unsigned char *byte = any_byte(to);
    __CPROVER_size_t at = distance(to, byte);
    unsigned char expected = at < size ? ((unsigned char *)from)[at] : *byte;
    char bytes[size];
    __CPROVER_array_copy(bytes, from);
    __CPROVER_array_replace(to, bytes);
    return *byte == expected;
}

static int fills(char *to, unsigned char value, __CPROVER_size_t size) {
    if (!size || !__CPROVER_r_ok(to, size)) return 1;
    unsigned char *byte = any_byte(to);
    unsigned char expected = distance(to, byte) < size ? value : *byte;
    unsigned char bytes[size];
    __CPROVER_array_set(bytes, value);
    __CPROVER_array_replace((unsigned char *)to, bytes);
    return *byte == expected;
}
