/* Ends a run in which a pointer into an array field is used beyond that field. */

enum { PASSED_FIELDS = 64 };

/* What a call is about to pass for a parameter. Other callers pass nothing, so it is taken once, and only with its pointer. */
static struct { unsigned parameter; const volatile void *pointer; struct __disprove_field field; } passed[PASSED_FIELDS];

void __disprove_pass_field(unsigned parameter, const volatile void *pointer, struct __disprove_field field) {
    passed[parameter % PASSED_FIELDS].parameter = parameter;
    passed[parameter % PASSED_FIELDS].pointer = pointer;
    passed[parameter % PASSED_FIELDS].field = field;
}

struct __disprove_field __disprove_passed_field(unsigned parameter, const volatile void *pointer) {
    unsigned at = parameter % PASSED_FIELDS;
    if (passed[at].parameter != parameter || passed[at].pointer != pointer) return (struct __disprove_field){0};
    passed[at].parameter = ~parameter;
    return passed[at].field;
}

static __attribute__((noreturn)) void leave_field(struct __disprove_field field, int writes, uintptr_t place) {
    DESCRIBE("%s past the end of the field %s, which has %lu bytes", writes ? "writes" : "reads", field.name, field.size);
    disprove_end(NEXT_FIELD, place);
}

static int leaves_field(struct __disprove_field field, const volatile void *start, size_t size) {
    uintptr_t offset = (uintptr_t)start - (uintptr_t)field.start;
    return field.start && size > 0 && (const char *)start >= field.start && (offset > field.size || size > field.size - offset);
}

void __disprove_within(struct __disprove_field field, const volatile void *start, unsigned long size, int writes) {
    if (leaves_field(field, start, size)) leave_field(field, writes, CALLER);
}

long __disprove_not_negative(unsigned long count, long index) {
    if (index >= 0) return index;
    disprove_exchange->operand = index;
    DESCRIBE("[%lu]", count);
    disprove_end(BAD_INDEX, CALLER);
}

void __disprove_string_within(struct __disprove_field field, const volatile void *start) {
    for (const volatile char *at = start; field.start && start; at++) {
        if (leaves_field(field, at, 1)) leave_field(field, 1, CALLER);
        if (!*at) return;
    }
}

/* For a call that may write less than it is allowed to: the byte that follows the field must not change. */
unsigned long __disprove_after_field(struct __disprove_field field) {
    return field.start ? (uint8_t)field.start[field.size] : 0;
}

void __disprove_kept_after_field(struct __disprove_field field, unsigned long before) {
    if (__disprove_after_field(field) != before) leave_field(field, 1, CALLER);
}
