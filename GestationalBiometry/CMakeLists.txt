set(MODULE_NAME GestationalBiometry)

set(MODULE_PYTHON_SCRIPTS
  GestationalBiometry.py
  GestationalBiometryLib/__init__.py
  GestationalBiometryLib/logic.py
  GestationalBiometryLib/panel.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/GestationalBiometry.png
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
