/* What CBMC builds in, and what model.rs puts before the model. Only a linting compiler reads this. */

#include "../harness/primitives.h"

typedef __SIZE_TYPE__ __CPROVER_size_t;
void __CPROVER_assert(int condition, const char *description);
void __CPROVER_assume(int condition);
void __CPROVER_input(const char *name, ...);
void *__CPROVER_allocate(__CPROVER_size_t size, int is_zeroed);
int __CPROVER_r_ok(const void *start, __CPROVER_size_t size);
int __CPROVER_w_ok(const void *start, __CPROVER_size_t size);
int __CPROVER_same_object(const void *one, const void *other);
__CPROVER_size_t __CPROVER_POINTER_OFFSET(const void *pointer);
__CPROVER_size_t __CPROVER_OBJECT_SIZE(const void *pointer);

extern const int __disprove_is_task, __disprove_malloc_may_fail, __disprove_needs_witness;
extern const unsigned long long __disprove_largest_object;
void __disprove_unit(void);
