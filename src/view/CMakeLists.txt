# The page's files become string constants.
foreach(kind html css js)
  file(READ page/page.${kind} ${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.${kind})
endforeach()
file(CONFIGURE OUTPUT ${REGRAFT_GENERATED}/view/page.inc @ONLY CONTENT [[
inline constexpr char kPageHtml[] = R"page(@html@)page";
inline constexpr char kPageCss[] = R"page(@css@)page";
inline constexpr char kPageJs[] = R"page(@js@)page";
]])
