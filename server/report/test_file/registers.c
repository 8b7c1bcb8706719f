// DEVICES() lets the code use addresses where this machine has no memory. A write there is lost. A read gives
// what REGISTER_READS lists for that address, in order, and then zeros, with other bits now and then so that a wait ends.
// Each access faults, and is then made as a single step, which needs an x86 processor.
// In gdb, `handle SIGSEGV nostop noprint` lets them pass.
struct disprove_action { void (*handle)(int, void *, void *); char mask[128]; int flags; void *unused; };
int disprove_on_fault(int, const struct disprove_action *, struct disprove_action *) __asm__("sigaction");
long disprove_system_call(long, ...) __asm__("syscall");
void *disprove_more_room(void *, __SIZE_TYPE__) __asm__("realloc");

static struct disprove_read { unsigned long address; unsigned long long value; } *disprove_reads;
static unsigned long disprove_read_count, disprove_open_page;
static struct disprove_action disprove_earlier_action;

#define DISPROVE_IS_WIDE (sizeof(long) == 8)
#define DISPROVE_PLAIN __attribute__((no_sanitize_address))
#define DISPROVE_SAVED(context, wide, narrow) ((unsigned long *)(context))[5 + (DISPROVE_IS_WIDE ? wide : narrow)]
#define DISPROVE_FLAGS(context) DISPROVE_SAVED(context, 17, 16)

// Two pages, since a value may lie across their border.
DISPROVE_PLAIN static long disprove_map_page(unsigned long page, long is_open) {
    return disprove_system_call(DISPROVE_IS_WIDE ? 9 : 192, page, 8192L, 3 * is_open, 0x32L, -1L, 0L);
}

DISPROVE_PLAIN static unsigned long long disprove_next_read(unsigned long address) {
    static unsigned long long unlisted;
    for (unsigned long at = 0; at < disprove_read_count; at++) {
        if (disprove_reads[at].address != address) continue;
        disprove_reads[at].address = 0;
        return disprove_reads[at].value;
    }
    return ++unlisted % 17 ? 0 : unlisted * 0x9e3779b97f4a7c15u >> 13;
}

DISPROVE_PLAIN static void disprove_before_access(int signal, void *details, void *context) {
    unsigned long address = ((unsigned long *)details)[DISPROVE_IS_WIDE ? 2 : 3];
    unsigned long cause = DISPROVE_SAVED(context, 19, 13), page = address / 4096 * 4096;
    // A page that is there, such as one of constants, is no device, and neither is code.
    if (address < 4096 || cause & 17 || disprove_map_page(page, 1) == -1) {
        disprove_on_fault(signal, &disprove_earlier_action, 0);
        return;
    }
    // The sanitizer looks up each address first, and the page that it looks in stays.
    if (DISPROVE_IS_WIDE ? address >> 28 == 8 || address >> 28 == 9 : address >> 26 == 9) {
        int is_listed = 0;
        for (unsigned long at = 0; at < disprove_read_count; at++) is_listed |= disprove_reads[at].address == address;
        if (!is_listed) return;
    }
    if (!(cause & 2)) {
        unsigned long long value = disprove_next_read(address);
        for (int byte = 0; byte < 8; byte++) ((unsigned char *)address)[byte] = value >> 8 * byte;
    }
    disprove_open_page = page;
    DISPROVE_FLAGS(context) |= 0x100;
}

DISPROVE_PLAIN static void disprove_after_access(int signal, void *details, void *context) {
    (void)signal, (void)details;
    disprove_map_page(disprove_open_page, 0);
    DISPROVE_FLAGS(context) &= ~0x100ul;
}

static void disprove_start_devices(void) {
    disprove_on_fault(11 /* SIGSEGV */, &(struct disprove_action){disprove_before_access, "", 4, 0}, &disprove_earlier_action);
    disprove_on_fault(5 /* SIGTRAP */, &(struct disprove_action){disprove_after_access, "", 4, 0}, 0);
}

__attribute__((unused)) static void disprove_list_reads(unsigned long address, const unsigned long long *values, unsigned long count) {
    disprove_reads = disprove_more_room(disprove_reads, (disprove_read_count + count) * sizeof *disprove_reads);
    while (count--) disprove_reads[disprove_read_count++] = (struct disprove_read){address, *values++};
    if (address >= 4096) disprove_map_page(address / 4096 * 4096, 0);
}

#define DEVICES() disprove_start_devices()
#define REGISTER_READS(address, ...) \
    disprove_list_reads(address, (unsigned long long[]){__VA_ARGS__}, sizeof(unsigned long long[]){__VA_ARGS__} / 8)
