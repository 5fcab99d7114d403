set(MODULE_NAME NuchalTranslucency)

set(MODULE_PYTHON_SCRIPTS
  NuchalTranslucency.py
  NuchalTranslucencyLib/__init__.py
  NuchalTranslucencyLib/logic.py
  NuchalTranslucencyLib/panel.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/NuchalTranslucency.png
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
