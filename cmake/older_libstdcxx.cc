// The headers of libstdc++ 13 expect this function from their own library. With a copy, a module loads beside an older.
#include <string>

#if _GLIBCXX_RELEASE >= 13
template void std::string::_M_replace_cold(char*, size_t, const char*, size_t, size_t);
#endif
