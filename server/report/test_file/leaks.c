// EXPECT_NO_LEAK fails if a block that was allocated since WATCH_THE_HEAP is not freed, and nothing points to it.
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, __SIZE_TYPE__), void (*)(const volatile void *));
void *__asan_get_current_fake_stack(void), *__asan_addr_is_in_fake_stack(void *, void *, void **, void **);
int disprove_each_object(int (*)(const __SIZE_TYPE__ *, __SIZE_TYPE__, void *), void *) __asm__("dl_iterate_phdr");
int disprove_ending_tell(int, const char *, ...) __asm__("dprintf");

// An address is kept inverted, so that this list points to nothing.
static struct disprove_block { __SIZE_TYPE__ inverted, bytes, is_lost; } disprove_blocks[1 << 15];
static unsigned disprove_block_count;

static void disprove_allocated(const volatile void *start, __SIZE_TYPE__ bytes) {
    struct disprove_block block = {~(__SIZE_TYPE__)start, bytes, 1};
    if (disprove_block_count < 1 << 15) disprove_blocks[disprove_block_count++] = block;
}

static void disprove_freed(const volatile void *start) {
    for (unsigned at = disprove_block_count; at-- > 0;)
        if (disprove_blocks[at].inverted == ~(__SIZE_TYPE__)start) disprove_blocks[at] = disprove_blocks[--disprove_block_count];
}

__attribute__((no_sanitize("address", "undefined"))) static void disprove_follow(__SIZE_TYPE__ start, __SIZE_TYPE__ bytes) {
    for (__SIZE_TYPE__ word = start; word + sizeof word <= start + bytes; word += sizeof word) {
        __SIZE_TYPE__ pointer = *(__SIZE_TYPE__ *)word;
        for (struct disprove_block *block = disprove_blocks; pointer && block < disprove_blocks + disprove_block_count; block++) {
            if (!block->is_lost || pointer - ~block->inverted > block->bytes) continue;
            block->is_lost = 0;
            disprove_follow(~block->inverted, block->bytes);
        }
    }
}

// Follows the static and thread-local variables of the program or a library, but not of the sanitizer.
static int disprove_follow_statics(const __SIZE_TYPE__ *object, __SIZE_TYPE__ known, void *unused) {
    const __SIZE_TYPE__ *header = (const __SIZE_TYPE__ *)object[2];
    int is_wide = sizeof known == 8;
    (void)unused;
    if (__builtin_strstr((const char *)object[1], "san.so")) return 0;
    for (unsigned left = (unsigned short)object[3]; left > 0; left--, header += is_wide ? 7 : 8) {
        const unsigned *type = (const unsigned *)header;
        if (*type == 1 && type[is_wide ? 1 : 6] & 2) disprove_follow(object[0] + header[2], header[5]);
        if (*type == 7 && object[is_wide ? 7 : 9]) disprove_follow(object[is_wide ? 7 : 9], header[5]);
    }
    return 0;
}

__attribute__((no_sanitize("address"))) static void disprove_expect_no_leak(void **test_frame, void **from) {
    disprove_follow((__SIZE_TYPE__)from, (char *)test_frame - (char *)from);
    // The sanitizer keeps some of the test's variables in a frame of its own, which a word of this one points to.
    for (void *start, *end; from < test_frame; from++)
        if (__asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), *from, &start, &end))
            disprove_follow((__SIZE_TYPE__)start, (char *)end - (char *)start);
    disprove_each_object(disprove_follow_statics, 0);
    for (unsigned at = 0; at < disprove_block_count; at++) {
        if (!disprove_blocks[at].is_lost) continue;
        disprove_ending_tell(2, "leak: nothing points to a block of %zu bytes\n", disprove_blocks[at].bytes);
        __builtin_abort();
    }
}

// This puts the test's registers on the stack.
__attribute__((no_sanitize("address"))) static void disprove_look_for_leaks(void **test_frame) {
    void *here = 0;
    __builtin_unwind_init();
    disprove_expect_no_leak(test_frame, &here);
}

#define WATCH_THE_HEAP() __sanitizer_install_malloc_and_free_hooks(disprove_allocated, disprove_freed)
#define EXPECT_NO_LEAK() disprove_look_for_leaks(__builtin_frame_address(0))
