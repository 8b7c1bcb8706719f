/* What CBMC declares by itself, so that a compiler can check cbmc.c for warnings. */
typedef __SIZE_TYPE__ __CPROVER_size_t;
__CPROVER_size_t __CPROVER_OBJECT_SIZE(const void *inside);
__PTRDIFF_TYPE__ __CPROVER_POINTER_OFFSET(const void *inside);
_Bool __CPROVER_r_ok(const void *start, __CPROVER_size_t size);
void __CPROVER_array_copy(void *to, const void *from);
void __CPROVER_array_replace(void *to, const void *from);
void __CPROVER_array_set(void *to, int value);
