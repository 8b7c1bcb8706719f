/* The harness's primitives for Eva. They have bodies, because Frama-C can drop a specification
   without a word when it merges declarations. A call of anything else declines the proof. */

/* To Eva, a volatile variable holds any value. */
static volatile long long any;
static volatile float any_float;
static volatile double any_double;
static int *nowhere;

/* A failure is an alarm, and a run ends by never returning. */
void __disprove_fail(const char *what) { *nowhere = !what; }
void __disprove_stub_called(unsigned stub) { *nowhere = !stub; }
void __disprove_in_entry(int inside) { (void)inside; }
void __disprove_assume(int condition) { while (!condition) {} }
void abort(void) { for (;;) {} }
void exit(int status) { for ((void)status;;) {} }

void __assert_fail(const char *text, const char *file, unsigned line, const char *function) {
    extern const int __disprove_is_task;
    (void)file, (void)line, (void)function;
    if (!__disprove_is_task) __disprove_fail(text);
    for (;;) {}
}

unsigned __disprove_choice(unsigned site, unsigned most) {
    unsigned value = (unsigned)any;
    return (void)site, value <= most ? value : most;
}

_Bool __disprove_bool(unsigned site) { return (void)site, (_Bool)any; }
signed char __disprove_i8(unsigned site) { return (void)site, (signed char)any; }
unsigned char __disprove_u8(unsigned site) { return (void)site, (unsigned char)any; }
short __disprove_i16(unsigned site) { return (void)site, (short)any; }
unsigned short __disprove_u16(unsigned site) { return (void)site, (unsigned short)any; }
int __disprove_i32(unsigned site) { return (void)site, (int)any; }
unsigned __disprove_u32(unsigned site) { return (void)site, (unsigned)any; }
long long __disprove_i64(unsigned site) { return (void)site, (long long)any; }
unsigned long long __disprove_u64(unsigned site) { return (void)site, (unsigned long long)any; }
float __disprove_f32(unsigned site) { return (void)site, any_float; }
double __disprove_f64(unsigned site) { return (void)site, any_double; }
