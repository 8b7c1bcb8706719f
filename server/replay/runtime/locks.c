/* Ends a run that waits for another thread when there is none. It would otherwise sleep until its deadline. */
#include <pthread.h>

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int __real_thrd_create(void *, int (*)(void *), void *);
int __real_pthread_mutex_lock(pthread_mutex_t *);
int __real_pthread_cond_wait(pthread_cond_t *, pthread_mutex_t *);

static int has_threads;

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
    has_threads = 1;
    return __real_pthread_create(thread, attributes, start, argument);
}

int __wrap_thrd_create(void *thread, int (*start)(void *), void *argument) {
    has_threads = 1;
    return __real_thrd_create(thread, start, argument);
}

/* A lock with a deadline in the past keeps the answers of a recursive or a checking mutex. */
int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (has_threads || !disprove_exchange) return __real_pthread_mutex_lock(mutex);
    int error = pthread_mutex_timedlock(mutex, &(struct timespec){.tv_sec = -1});
    if (error == ETIMEDOUT) disprove_end(REFUSED, CALLER);
    return error;
}

int __wrap_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    if (!has_threads && disprove_exchange) disprove_end(REFUSED, CALLER);
    return __real_pthread_cond_wait(condition, mutex);
}
