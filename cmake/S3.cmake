# Links pennon_io to what S3 needs: libcurl, without which S3 is only read, and Arrow's S3 support,
# which recent releases keep in a library of its own.
# A static libcurl also needs OpenSSL's TLS.
find_package(CURL)
if(CURL_FOUND)
  target_link_libraries(pennon_io PRIVATE CURL::libcurl $<TARGET_NAME_IF_EXISTS:OpenSSL::SSL>)
  set_source_files_properties(src/io/object/http.cc PROPERTIES COMPILE_DEFINITIONS PENNON_CURL)
else()
  message(WARNING "libcurl's headers were not found, so this build will not write to S3")
endif()

if(NOT pyarrow_dir)
  find_package(ArrowS3 QUIET)
  target_link_libraries(pennon_io PRIVATE $<TARGET_NAME_IF_EXISTS:ArrowS3::arrow_s3_shared>)
endif()
