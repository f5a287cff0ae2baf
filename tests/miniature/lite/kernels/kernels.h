#ifdef __cplusplus
extern "C" {
#endif
float dot(const float* left, const float* right, int count);
const char* kernels_name(void);
#ifdef __cplusplus
}
#endif
