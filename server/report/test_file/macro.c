static struct disprove_test {
    const char *title;
    void (*body)(void);
    struct disprove_test *later;
} *disprove_tests, **disprove_end = &disprove_tests;

#undef TEST
#define TEST(title) \
    static void test_##title(void); \
    __attribute__((constructor)) static void register_##title(void) { \
        static struct disprove_test entry = {#title, test_##title, 0}; \
        *disprove_end = &entry; \
        disprove_end = &entry.later; \
    } \
    static void test_##title(void)
