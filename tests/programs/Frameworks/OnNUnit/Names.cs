global using CaseAttribute = NUnit.Framework.TestCaseAttribute;
global using CasesAttribute = NUnit.Framework.ParallelizableAttribute;
global using TestAttribute = NUnit.Framework.TestAttribute;
global using TestsAttribute = NUnit.Framework.ParallelizableAttribute;
