/* What only the native build calls. It changes no value that the code has set, so no prover needs to see it. */

/* Each fills memory that has no value: a scalar, another local, one that was drawn, and an object before its constructor. */
unsigned long long __disprove_unset(unsigned variable);
void *__disprove_unset_at(unsigned variable, volatile void *start, unsigned long size);
void __disprove_drawn_at(unsigned variable, void *start, unsigned long size);
void __disprove_zeroed_at(unsigned object, void *start, unsigned long size);

/* A function with this frame returns this pointer. */
void *__disprove_returning(const volatile void *pointer, const void *frame);
/* The entry has returned this: 1 for a number, 2 for a pointer, and 0 for anything else. */
void __disprove_result(const void *result, unsigned long size, int sort);

/* What the caller has, and so is no leak: a result, a pointer that a stub or a callback got, and an object. */
void __disprove_keep(const void *value, unsigned long size);
void __disprove_lend(const volatile void *pointer);
void __disprove_hold(const void *object, unsigned long size);
void __disprove_let_go(const void *object);

/* Ends the run quietly if an earlier call has freed this object, since a caller would not go on to use it. */
void __disprove_still_lives(const volatile void *object);

void __disprove_before_entry(int answers_for_earlier_blocks);
void __disprove_find_leaks(void);
/* Whether the entry has left blocks that a teardown should free. */
int __disprove_start_teardown(void);

/* Where an access at this offset is to be made: the same place if it is memory, and a stand-in for a device. */
void *__disprove_register(unsigned site, const volatile void *whole, unsigned long offset, unsigned size, int how);

/* The array field that a pointer was computed from. It starts at NULL when there is none. */
struct __disprove_field { const char *start; unsigned long size; const char *name; };
void __disprove_pass_field(unsigned parameter, const volatile void *pointer, struct __disprove_field field);
struct __disprove_field __disprove_passed_field(unsigned parameter, const volatile void *pointer);
void __disprove_within(struct __disprove_field field, const volatile void *start, unsigned long size, int writes);
long __disprove_not_negative(unsigned long count, long index);
void __disprove_string_within(struct __disprove_field field, const volatile void *start);
unsigned long __disprove_after_field(struct __disprove_field field);
void __disprove_kept_after_field(struct __disprove_field field, unsigned long before);

/* A type, for a comparison of two versions. See shown.rs. A field has its offset as its size, and a bit-field has it in bits. */
struct __disprove_shape { char sort; unsigned long size, inner, count; const char *name; };
void __disprove_start_showing(void);
void __disprove_show_from(const struct __disprove_shape *table, char moment);
void __disprove_show(const char *name, unsigned shape, const volatile void *place, int is_argument);
