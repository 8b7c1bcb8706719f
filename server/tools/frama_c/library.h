/* What Frama-C must know of the C library. Each specification has one line, and goes in only when it is named. */

/*@ assigns \nothing; ensures \false; */ void abort(void);
/*@ assigns \nothing; ensures \false; */ void exit(int status);
/*@ assigns \nothing; ensures \false; */ void __assert_fail(const char *, const char *, unsigned, const char *);
/*@ assigns \result \from size; */ void *malloc(__typeof__(sizeof 0) size);
/*@ assigns \result \from count, size; */ void *calloc(__typeof__(sizeof 0) count, __typeof__(sizeof 0) size);
/*@ assigns \nothing; */ void free(void *block);
