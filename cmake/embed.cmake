# cmake -DROOT=FOLDER -DFILES=a,b -DOUTPUT=FILE -P embed.cmake writes the definition of embedded_files().
string(REPLACE "," ";" files "${FILES}")
set(entries "")
foreach(file IN LISTS files)
  file(READ ${ROOT}/${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "      {\"${file}\", \"${bytes}\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"${ROOT}/src/app/embedded.h\"
using namespace std::string_view_literals;
const std::map<std::string_view, std::string_view>& offergate::app::embedded_files() {
  static const std::map<std::string_view, std::string_view> files{
${entries}  };
  return files;
}
")
