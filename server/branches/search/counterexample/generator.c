/* What a model's generator calls. generator.rs reads each value from between the two marks. */

void emit_value(long long value) { __builtin_printf("\1%lld\2", value); }

void emit_bytes(const void *bytes, unsigned long count) {
    const unsigned char *next = bytes;
    while (count--) emit_value(*next++);
}
