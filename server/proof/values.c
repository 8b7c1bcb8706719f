/* What the core calls, for Eva. These have bodies, because Frama-C can drop a specification without a word when it
   merges declarations. A call of anything else declines the proof. */

/* To Eva, a volatile variable holds any value. */
static volatile long long any;
static volatile double any_float;
static unsigned *nowhere;

long long core_draw(void) { return any; }
double core_draw_float(void) { return any_float; }

/* A failure is an alarm, and a run ends by never returning. */
void core_fail(unsigned check) { *nowhere = check; }
void core_end(void) { for (;;) {} }

/* Subtracting pointers into different objects is an alarm. */
int core_same_object(char *one, char *other) {
    any = one - other;
    return 1;
}
