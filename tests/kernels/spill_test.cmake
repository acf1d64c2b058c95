# cmake -DOBJECTS=LIST -P spill_test.cmake
# The layer loops of the paper's network must stay in registers, on every architecture built. This reads the reports
# that kernels/cuda/keep-ptxas-report leaves beside the objects.
cmake_minimum_required(VERSION 3.25)

set(reports "")
foreach(object ${OBJECTS})
  file(READ ${object}.ptxas report)
  string(APPEND reports "${report}")
endforeach()

# Mangled names hold the values of enumerators.
set(fma 1)
set(tf32x3 2)
set(swish 0)
foreach(math fma tf32x3)
  foreach(channels 2 3)
    foreach(pass forward backward)
      set(name "FusedPasses<float, ${math}, ${channels}, swish>::${pass}")
      set(symbol "FusedPassesIfLNS_4MathE${${math}}ELi${channels}ELNS_10ActivationE${swish}EE[0-9]+${pass}")
      string(REGEX MATCHALL "Function properties for [^\n]*${symbol}[^\n]*\n[^\n]*" entries "${reports}")
      if(NOT entries)
        message(SEND_ERROR "ptxas does not mention ${name}")
      endif()
      # For sm_80 this one reloads a word of its caller's, before its first barrier and so outside the layer loop.
      set(loads 0)
      if(name STREQUAL "FusedPasses<float, tf32x3, 2, swish>::backward")
        set(loads "[04]")
      endif()
      foreach(entry ${entries})
        string(REGEX REPLACE ".*\n *" "" usage "${entry}")
        if(NOT usage MATCHES "^0 bytes stack frame, 0 bytes spill stores, ${loads} bytes spill loads$")
          message(SEND_ERROR "${name} has ${usage}")
        endif()
      endforeach()
    endforeach()
  endforeach()
endforeach()
