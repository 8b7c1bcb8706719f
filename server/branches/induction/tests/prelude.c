/* What a harness would supply. */
void abort(void);
void *malloc(unsigned long size);
int __disprove_i32(unsigned site);
unsigned __disprove_choice(unsigned site, unsigned most);
void __disprove_assume(int condition);
void __disprove_fail(const char *what);

int any(void) { return __disprove_i32(0); }
int small(void) { return __disprove_choice(0, 2); }
void check(int condition) {
    if (!condition) __disprove_fail("check");
}
