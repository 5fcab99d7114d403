set(MODULE_NAME UterusKeypoints)

set(MODULE_PYTHON_SCRIPTS
  UterusKeypoints.py
  UterusKeypointsLib/__init__.py
  UterusKeypointsLib/logic.py
  UterusKeypointsLib/panel.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/UterusKeypoints.png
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
