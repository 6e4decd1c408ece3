global using CaseAttribute = Microsoft.VisualStudio.TestTools.UnitTesting.DataRowAttribute;
global using CasesAttribute = Microsoft.VisualStudio.TestTools.UnitTesting.TestMethodAttribute;
global using TestAttribute = Microsoft.VisualStudio.TestTools.UnitTesting.TestMethodAttribute;
global using TestsAttribute = Microsoft.VisualStudio.TestTools.UnitTesting.TestClassAttribute;

[assembly: Parallelize(Workers = 4, Scope = ExecutionScope.MethodLevel)]
