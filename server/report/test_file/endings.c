
// Follows a test file when disprove builds it. The sandbox lets no signal be sent, and the C library's abort()
// then ends in a faulting instruction, which the sanitizer would report as a second failure.
int disprove_complain(int, const char *, ...) __asm__("dprintf");
int disprove_raise(int) __asm__("gsignal");
void disprove_leave(int) __asm__("_Exit");

static void disprove_abort(void) {
    disprove_raise(6 /* SIGABRT */);
    disprove_leave(128 + 6);
}

void __wrap_abort(void) {
    disprove_complain(2, "abort() was called\n");
    disprove_abort();
}

void __wrap___assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
    disprove_complain(2, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, condition);
    disprove_abort();
}
