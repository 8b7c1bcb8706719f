// WITH_EACH_FILL runs the rest of a test three times, each with other bytes in unset memory. EXPECT_THE_SAME then
// fails unless all took one path and gave one result. It needs -fsanitize-coverage=trace-pc, and no optimisation.
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, __SIZE_TYPE__), void (*)(const volatile void *));
extern int __asan_option_detect_stack_use_after_return;
int disprove_copy_process(void) __asm__("fork");
int disprove_await(int *) __asm__("wait");
int disprove_open_pipe(int *) __asm__("pipe");
long disprove_send(int, const void *, __SIZE_TYPE__) __asm__("write");
long disprove_receive(int, void *, __SIZE_TYPE__) __asm__("read");
int disprove_ending_tell(int, const char *, ...) __asm__("dprintf");
void disprove_end_copy(int) __asm__("_Exit");

static unsigned long long disprove_fill, disprove_path;
static int disprove_is_filling, disprove_is_copy, disprove_paths[2];

#ifdef __clang__
#define DISPROVE_UNWATCHED __attribute__((no_sanitize("address", "undefined", "coverage")))
#else
#define DISPROVE_UNWATCHED __attribute__((no_sanitize("address", "undefined"), no_sanitize_coverage))
#endif

// The compiler calls this in each block. It has no locals, so the stack below it is where the next call's will be.
DISPROVE_UNWATCHED __attribute__((no_stack_protector)) void __sanitizer_cov_trace_pc(void) {
    static unsigned long long *word;
    if (!disprove_is_filling) return;
    disprove_path = disprove_path * 1000003 + (__SIZE_TYPE__)__builtin_return_address(0);
    for (word = (unsigned long long *)__builtin_frame_address(0) - 1024; word != __builtin_frame_address(0); word++)
        *word = disprove_fill;
}

DISPROVE_UNWATCHED static void disprove_fill_block(const volatile void *start, __SIZE_TYPE__ bytes) {
    // A larger block may be one that calloc takes to be zeroed already.
    for (__SIZE_TYPE__ at = 0; bytes < 1 << 16 && at < bytes; at++) ((volatile char *)start)[at] = (char)disprove_fill;
}

DISPROVE_UNWATCHED static void disprove_ignore_block(const volatile void *start) { (void)start; }

DISPROVE_UNWATCHED static void disprove_each_fill(void) {
    __asan_option_detect_stack_use_after_return = 0;
    __sanitizer_install_malloc_and_free_hooks(disprove_fill_block, disprove_ignore_block);
    disprove_open_pipe(disprove_paths);
    for (int run = 0; run < 3 && !disprove_is_copy; run++) {
        int ending = 0;
        disprove_fill = (run == 0 ? 0xbe : run == 1 ? 0 : 0x7f) * 0x0101010101010101ull;
        disprove_is_copy = run < 2 && disprove_copy_process() == 0;
        if (run < 2 && !disprove_is_copy) disprove_await(&ending);
        if (ending) disprove_end_copy(1);
    }
    disprove_is_filling = 1;
}

DISPROVE_UNWATCHED static void disprove_expect_the_same(const void *result, __SIZE_TYPE__ bytes) {
    unsigned long long paths[3];
    disprove_is_filling = 0;
    while (bytes--) disprove_path = disprove_path * 1000003 + ((const unsigned char *)result)[bytes];
    disprove_send(disprove_paths[1], &disprove_path, sizeof disprove_path);
    if (disprove_is_copy) disprove_end_copy(0);
    if (disprove_receive(disprove_paths[0], paths, sizeof paths) == sizeof paths && paths[0] == paths[1] && paths[1] == paths[2])
        return;
    disprove_ending_tell(2, "uninitialized: the path or the result depends on what unset memory holds\n");
    __builtin_abort();
}

#define WITH_EACH_FILL() (disprove_each_fill(), __sanitizer_cov_trace_pc())
#define UNSET(object) disprove_fill_block(&object, sizeof object)
#define EXPECT_THE_SAME(result) disprove_expect_the_same(&result, sizeof result)
