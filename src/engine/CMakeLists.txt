find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
target_link_libraries(regraft_internal INTERFACE ${PCRE2_LIBRARY})
