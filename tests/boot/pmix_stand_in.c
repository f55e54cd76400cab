// A stand-in for the PMIx library, for a job of one rank. Like recent Slurm, it gives the program's number as an int.
#include <pmix.h>

static pmix_byte_object_t stored;

pmix_status_t PMIx_Init(pmix_proc_t* proc, pmix_info_t* info, size_t ninfo) {
    (void)info, (void)ninfo;
    proc->rank = 0;
    return PMIX_SUCCESS;
}

static pmix_byte_object_t copy_of(pmix_byte_object_t object) {
    return (pmix_byte_object_t){memcpy(malloc(object.size), object.bytes, object.size), object.size};
}

pmix_status_t PMIx_Put(pmix_scope_t scope, const char key[], pmix_value_t* val) {
    (void)scope, (void)key;
    free(stored.bytes);
    stored = copy_of(val->data.bo);
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Get(const pmix_proc_t* proc, const char key[], const pmix_info_t info[], size_t ninfo,
                       pmix_value_t** val) {
    (void)proc, (void)info, (void)ninfo;
    pmix_value_t value = {.type = PMIX_UINT32, .data.uint32 = 1};
    if (strcmp(key, PMIX_APPNUM) == 0) value = (pmix_value_t){.type = PMIX_INT, .data.integer = 5};
    if (strstr(key, "chorus.") == key) value = (pmix_value_t){.type = PMIX_BYTE_OBJECT, .data.bo = copy_of(stored)};
    *val = memcpy(malloc(sizeof value), &value, sizeof value);
    return PMIX_SUCCESS;
}

static pmix_status_t succeed(void) { return PMIX_SUCCESS; }
#define DOES_NOTHING(name) extern __typeof__(succeed) stand_in_##name __asm__(#name) __attribute__((alias("succeed")))
DOES_NOTHING(PMIx_Commit);
DOES_NOTHING(PMIx_Fence);
DOES_NOTHING(PMIx_Finalize);
DOES_NOTHING(PMIx_Abort);
DOES_NOTHING(PMIx_Error_string);
