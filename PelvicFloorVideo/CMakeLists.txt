set(MODULE_NAME PelvicFloorVideo)

set(MODULE_PYTHON_SCRIPTS
  PelvicFloorVideo.py
  PelvicFloorVideoLib/__init__.py
  PelvicFloorVideoLib/logic.py
  PelvicFloorVideoLib/panel.py
  PelvicFloorVideoLib/segmentation.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/PelvicFloorVideo.png
  )

slicerMacroBuildScriptedModule(
  NAME ${MODULE_NAME}
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py)
endif()
