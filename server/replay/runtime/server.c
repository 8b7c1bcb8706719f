/* The fork server. One byte on standard input asks for a batch of jobs, and one on standard output
   says that the reply is ready. A batch stops at the first run that fails or does something new.

   System calls go through syscall(), since checked code may have an `open` or a `read` of its own. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unwind.h>

enum { REQUESTS = 200, REPLIES = 201, NO_MORE_REQUESTS = 77, LARGEST_RESTORED_STATE = 8 << 20 };

extern void (*const __disprove_units[])(void);
__attribute__((noreturn)) void __real__exit(int status);

struct exchange *disprove_exchange;
static jmp_buf after_run;
static int can_jump;
static char *saved_variables;
int disprove_is_in_entry, disprove_is_in_teardown;
char *disprove_stack_base;

static void await_byte(void) {
    char byte;
    if (syscall(SYS_read, REQUESTS, &byte, 1) != 1) __real__exit(NO_MORE_REQUESTS);
}

static void reply(void) { syscall(SYS_write, REPLIES, "", 1); }

/* A request with no jobs asks for a fresh process. */
static void await_request(void) {
    await_byte();
    if (disprove_exchange->job_count > 0) return;
    reply();
    __real__exit(0);
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *unused) {
    struct exchange *exchange = disprove_exchange;
    uint64_t count = exchange->frame_count;
    int was_interrupted = 0;
    (void)unused;
    /* What the unwinder calls this frame's base is that of the frame which it called. */
    if (count > 0) exchange->frames[count - 1].base = _Unwind_GetCFA(context);
    if (count >= MOST_FRAMES) return _URC_END_OF_STACK;
    uintptr_t next_instruction = _Unwind_GetIPInfo(context, &was_interrupted);
    exchange->frames[count].address = next_instruction - !was_interrupted;
    exchange->frame_count++;
    return _URC_NO_REASON;
}

void disprove_note_frames(void) {
    if (disprove_exchange->frame_count == 0) _Unwind_Backtrace(note_frame, NULL);
}

/* In steps: what a run costs besides its own blocks. A rerun follows those of the run before it, and more slowly. */
static uint64_t work_of_run(void) {
    enum { OF_ANY_RUN = 150, OF_A_DRAW = 4, BYTES_IN_A_STEP = 8, BYTES_RESTORED_IN_A_STEP = 64 };
    return OF_ANY_RUN + OF_A_DRAW * (uint64_t)disprove_drawn + disprove_heap_bytes() / BYTES_IN_A_STEP +
           (SIZE_OF(data) + SIZE_OF(bss)) / BYTES_RESTORED_IN_A_STEP + (disprove_is_rerun ? disprove_exchange->steps : 0);
}

static void note_ending(enum ending ending, uintptr_t place) {
    struct exchange *exchange = disprove_exchange;
    int was_cut_short = ending == OUT_OF_STEPS || ending == HANG;
    if (ending == OUT_OF_STEPS && exchange->mode & SEARCHING && disprove_is_in_entry && disprove_stuck_at())
        ending = HANG, place = disprove_stuck_at();
    /* A fault of the teardown is found when that function is the entry. */
    if (disprove_is_in_teardown && ending != RETURNED) disprove_examination->teardown_fails = 1, ending = RETURNED;
    if (ending >= ASSERTION && !disprove_is_in_entry) ending = FAILED_IN_SET_UP;
    if (ending != MEMORY_FAULT) exchange->error_number = errno;
    exchange->ending = ending;
    exchange->place = place;
    exchange->work += work_of_run();
    if (disprove_is_rerun) return;
    exchange->drawn = disprove_drawn;
    exchange->legal_runs += ending == RETURNED || ending == QUIT;
    exchange->long_runs += was_cut_short;
    disprove_finish_coverage();
    exchange->work += exchange->steps;
    if (!(exchange->mode & SEARCHING)) disprove_note_frames();
}

void disprove_end_with_process(enum ending ending, uintptr_t place) {
    int inspecting = disprove_exchange->mode & INSPECTING;
    note_ending(ending, place);
    reply();
    if (inspecting) await_byte();
    __real__exit(0);
}

void disprove_end(enum ending ending, uintptr_t place) {
    if (!can_jump) disprove_end_with_process(ending, place);
    note_ending(ending, place);
    _longjmp(after_run, 1);
}

void __disprove_in_entry(int inside) { disprove_is_in_entry = inside; }

void __disprove_stub_called(unsigned stub) { disprove_exchange->stub = stub + 1; }

void __disprove_standard_input(const char *bytes, unsigned long size) {
    /* The last run's stream is left open, as its other memory is: the code may have closed it. */
    stdin = fmemopen((void *)bytes, size, "r");
    if (!stdin) disprove_end(EXHAUSTED, CALLER);
    setvbuf(stdin, __disprove_block(512), _IOFBF, 512);
    errno = 0;
}

/* Not memcpy, which the sanitizer would stop at the gaps between variables. */
static void copy_unchecked(char *to, const char *from, size_t size) {
    typedef struct { char bytes[16]; } __attribute__((may_alias)) chunk;
    size_t done = 0;
    for (; done + sizeof(chunk) <= size; done += sizeof(chunk)) {
        *(chunk *)(to + done) = *(const chunk *)(from + done);
        __asm__ volatile("" ::: "memory");
    }
    for (; done < size; done++) ((volatile char *)to)[done] = from[done];
}

static void run(const struct job *job) {
    struct exchange *exchange = disprove_exchange;
    exchange->ending = CRASHED;
    exchange->stub = exchange->line = exchange->column = 0;
    exchange->frame_count = exchange->guessed_count = 0;
    exchange->text[0] = 0;
    disprove_is_in_entry = disprove_is_in_teardown = 0;
    disprove_stack_base = __builtin_frame_address(0);
    disprove_start_draws(job);
    disprove_start_registers();
    disprove_start_heap();
    disprove_start_examining();
    errno = 0;
    if (_setjmp(after_run)) return;
    __disprove_units[exchange->unit]();
    disprove_end(RETURNED, 0);
}

void disprove_run_and_restore(const struct job *job) {
    run(job);
    copy_unchecked(disprove_data_first, saved_variables, SIZE_OF(data));
    copy_unchecked(disprove_bss_first, saved_variables + SIZE_OF(data), SIZE_OF(bss));
}

/* Runs after the checked code's constructors, in a child that has a request. */
int __wrap_main(void) {
    struct exchange *exchange = disprove_exchange;
    size_t size = SIZE_OF(data) + SIZE_OF(bss);
    can_jump = exchange->mode & SEARCHING && size < LARGEST_RESTORED_STATE;
    if (can_jump) {
        saved_variables = mmap64(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        copy_unchecked(saved_variables, disprove_data_first, SIZE_OF(data));
        copy_unchecked(saved_variables + SIZE_OF(data), disprove_bss_first, SIZE_OF(bss));
    }
    for (;;) {
        const struct job *job = (const struct job *)exchange->jobs;
        for (uint64_t done = 0; done < exchange->jobs_done; done++) job += 1 + job->count;
        const struct job *mended = NULL;
        do {
            const struct job *current = mended ? mended : job;
            exchange->jobs_done++;
            exchange->novelty = 0;
            disprove_start_coverage();
            disprove_run_and_restore(current);
            disprove_examine(current);
            if ((mended = disprove_mended_job())) exchange->jobs_done--;
            else job += 1 + job->count;
        } while (exchange->jobs_done < exchange->job_count && exchange->ending < ASSERTION &&
                 !exchange->novelty && !disprove_heap_is_full());
        reply();
        if (disprove_heap_is_full()) __real__exit(0);
        await_request();
    }
}

/* The sandbox has to let this server fork. Its children may only start threads. */
static void forbid_forking(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
#ifdef SYS_fork
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fork, 3, 0),
#endif
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_THREAD, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

/* A constructor, so that no checked code runs in the server itself. */
__attribute__((constructor(101))) static void serve(void) {
    int file = syscall(SYS_openat, AT_FDCWD, "exchange", O_RDWR);
    int nowhere = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    struct exchange *exchange = mmap64(NULL, sizeof *exchange, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (exchange == MAP_FAILED) __real__exit(1);
    syscall(SYS_close, file);
    disprove_open_examination();
    syscall(SYS_dup3, 0, REQUESTS, 0);
    syscall(SYS_dup3, 1, REPLIES, 0);
    syscall(SYS_dup3, nowhere, 0, 0);
    syscall(SYS_dup3, nowhere, 1, 0);
    syscall(SYS_dup3, nowhere, 2, 0);
    /* A buffer, so that libc does not ask what standard output is and leave the answer in errno. */
    static char output_buffer[4096];
    setvbuf(stdout, output_buffer, _IOFBF, sizeof output_buffer);
    disprove_exchange = exchange;
    for (;;) {
        int status = 0;
        pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
        if (child < 0) __real__exit(1);
        if (child == 0) break;
        syscall(SYS_wait4, child, &status, 0, NULL);
        if (WIFEXITED(status) && WEXITSTATUS(status) == NO_MORE_REQUESTS) __real__exit(0);
        /* A child that has replied exits with 0. Any other died with the request in hand. */
        if (!WIFEXITED(status) || WEXITSTATUS(status) != 0) reply();
    }
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    forbid_forking();
    await_request();
    static const struct job no_input;
    disprove_start_draws(&no_input);
    disprove_is_examined = !(exchange->mode & SEARCHING);
    disprove_start_leaks();
    disprove_start_coverage();
}
